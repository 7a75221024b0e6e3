package where

import (
	"errors"
	"fmt"
)

// ErrElectricFails marks a request that Electric does not refuse but fails on, so that it answers 500.
var ErrElectricFails = errors.New("real Electric fails with a 500")

// refuses is the error for what Electric answers with a 400.
func refuses(format string, args ...any) error {
	return fmt.Errorf("%s refuses "+format, append([]any{"Electric"}, args...)...)
}

// failsOn is the error for what Electric answers with a 500.
func failsOn(format string, args ...any) error {
	return fmt.Errorf("%w on %s", ErrElectricFails, fmt.Sprintf(format, args...))
}

// unsupported is the error for what only this server lacks.
func unsupported(format string, args ...any) error {
	return fmt.Errorf("tabstep-dev does not support "+format, args...)
}
