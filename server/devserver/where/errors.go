package where

import (
	"errors"
	"fmt"
)

// ErrElectricFails marks a request that Electric does not refuse but fails on, so that it answers 500.
var ErrElectricFails = errors.New("real Electric fails with a 500")

// electricRefuses is the error for what Electric answers with a 400.
func electricRefuses(format string, args ...any) error {
	return fmt.Errorf("%s refuses "+format, append([]any{"Electric"}, args...)...)
}

// electricFailsOn is the error for what Electric answers with a 500.
func electricFailsOn(format string, args ...any) error {
	return fmt.Errorf("%w on %s", ErrElectricFails, fmt.Sprintf(format, args...))
}

// unsupported is the error for what only this server lacks.
func unsupported(format string, args ...any) error {
	return fmt.Errorf("tabstep-dev does not support "+format, args...)
}
