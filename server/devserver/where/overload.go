package where

import (
	"cmp"
	"errors"
	"slices"
)

// errNoOverload reports that no signature fits, or that several fit equally well.
var errNoOverload = errors.New("no overload fits")

// resolveOverload picks the signature that Electric would, with real types for its placeholders.
// The steps resemble Postgres's, and each runs only while there is still a choice.
func resolveOverload(all []signature, args []valueType) (signature, error) {
	choices, err := keepCastable(withArity(all, len(args)), args)
	if err != nil {
		return signature{}, err
	}
	choices = keepBestScoring(choices, args, func(wanted, given valueType) bool { return wanted == given })
	choices = keepBestScoring(choices, args, func(wanted, given valueType) bool { return wanted != given && wanted.isPreferred() })

	known := slices.DeleteFunc(slices.Clone(args), func(t valueType) bool { return t == unknownType })
	known = slices.Compact(known)
	switch {
	case len(choices) < 2 || !slices.Contains(args, unknownType):
	case len(known) == 0:
		choices = preferText(choices)
	case len(known) == 1:
		choices, err = keepCastable(choices, slices.Repeat(known, len(args)))
	}
	if err != nil {
		return signature{}, err
	}
	if len(choices) != 1 {
		return signature{}, errNoOverload
	}
	return choices[0], nil
}

// withArity returns the signatures that take so many arguments, with the variadic ones expanded.
func withArity(all []signature, arity int) []signature {
	var choices []signature
	for _, choice := range all {
		if choice.variadic && arity > 0 {
			choice.args = slices.Repeat(choice.args, arity)
		}
		if len(choice.args) == arity {
			choices = append(choices, choice)
		}
	}
	return choices
}

// keepBestScoring keeps the choices in which scores is true for the most arguments.
func keepBestScoring(choices []signature, args []valueType, scores func(wanted, given valueType) bool) []signature {
	var kept []signature
	most := 0
	for _, choice := range choices {
		score := 0
		for i, wanted := range choice.args {
			if scores(wanted, args[i]) {
				score++
			}
		}
		if score > most {
			most = score
			kept = nil
		}
		if score == most {
			kept = append(kept, choice)
		}
	}
	return kept
}

// preferText decides a call whose arguments are all of unknown type, if one choice takes only text.
func preferText(choices []signature) []signature {
	for _, choice := range choices {
		if !slices.ContainsFunc(choice.args, func(t valueType) bool { return t != textType }) {
			return []signature{choice}
		}
	}
	return choices
}

// keepCastable keeps the choices that the arguments can be cast to implicitly.
func keepCastable(choices []signature, args []valueType) ([]signature, error) {
	var kept []signature
	for _, choice := range choices {
		filled, err := bindPlaceholders(choice, args)
		if errors.Is(err, errNoOverload) {
			continue
		}
		if err != nil {
			return nil, err
		}
		kept = append(kept, filled)
	}
	return kept, nil
}

// bindPlaceholders fills in a signature's placeholders.
func bindPlaceholders(choice signature, args []valueType) (signature, error) {
	// exact and compatible hold what the arguments would have each kind of placeholder be.
	var exact, compatible []valueType
	// Electric begins with the last argument, which decides whether it refuses or fails.
	for i, given := range slices.Backward(args) {
		wanted := choice.args[i]
		switch {
		case given == unknownType:
		case wanted == anyArray && given.array, wanted == anyEnum && given.enum && !given.array:
			exact = append(exact, given.element())
		case wanted == anyCompatible, wanted == anyCompatibleArray && given.array:
			if wanted == anyCompatibleArray {
				given = given.element()
			}
			compatible = append(compatible, given)
			if err := checkCategories(given, compatible[0]); err != nil {
				return signature{}, err
			}
		case given.array && wanted.array && given.element().castsImplicitly(wanted.element()):
		case !given.castsImplicitly(wanted):
			return signature{}, errNoOverload
		}
	}
	exact = slices.Compact(exact)
	if len(exact) > 1 {
		return signature{}, errNoOverload
	}
	bound, err := commonType(compatible)
	if err != nil {
		return signature{}, err
	}
	if len(exact) == 1 {
		bound = exact[0]
	}
	filled := signature{returns: substitutePlaceholder(choice.returns, bound)}
	for _, wanted := range choice.args {
		filled.args = append(filled.args, substitutePlaceholder(wanted, bound))
	}
	return filled, nil
}

func substitutePlaceholder(t, bound valueType) valueType {
	switch t {
	case anyArray, anyCompatibleArray:
		return bound.arrayOf()
	case anyEnum:
		return valueType{name: bound.name, enum: true}
	case anyCompatible:
		return bound
	}
	return t
}

// checkCategories returns errNoOverload if two types are of different categories.
func checkCategories(a, b valueType) error {
	first, firstErr := a.category()
	second, secondErr := b.category()
	if err := cmp.Or(firstErr, secondErr); err != nil {
		return err
	}
	if first != second {
		return errNoOverload
	}
	return nil
}

// commonType finds the type that all the others can be cast to. For none, that is text.
func commonType(types []valueType) (valueType, error) {
	if len(types) == 0 {
		return textType, nil
	}
	common := types[0]
	for _, t := range types {
		if !common.isPreferred() && common.castsImplicitly(t) && !t.castsImplicitly(common) {
			common = t
		}
	}
	if slices.ContainsFunc(types, func(t valueType) bool { return !t.castsImplicitly(common) }) {
		return common, errNoOverload
	}
	return common, nil
}
