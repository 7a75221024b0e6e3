package where

import "strings"

// signature is one overload of an operator or a function.
type signature struct {
	args    []valueType
	returns valueType
	// variadic lets the only argument be repeated.
	variadic bool
}

// Placeholders stand in a signature for whichever type the arguments agree on.
var (
	// The arguments of these two must have exactly one type.
	anyEnum  = valueType{name: "anyenum"}
	anyArray = valueType{name: "anyarray"}
	// The arguments of these two are cast to a common type.
	anyCompatible      = valueType{name: "anycompatible"}
	anyCompatibleArray = valueType{name: "anycompatiblearray"}
)

// overloads holds signatures by their operator's or function's name.
type overloads map[string][]signature

// add gives each of some names a signature such as "date int8 -> date". It adds one for
// each of the given types, if there are any, with that type in place of T.
func (o overloads) add(names, form string, types ...string) {
	for _, name := range types {
		o.add(names, strings.ReplaceAll(form, "T", name))
	}
	if len(types) > 0 {
		return
	}
	args, returns, _ := strings.Cut(form, " -> ")
	args, variadic := strings.CutSuffix(args, "...")
	added := signature{returns: valueType{name: returns}, variadic: variadic}
	for _, arg := range strings.Fields(args) {
		added.args = append(added.args, valueType{name: arg})
	}
	for _, name := range strings.Fields(names) {
		o[name] = append(o[name], added)
	}
}

// The operators and functions that Electric knows.
var (
	operators = knownOperators()
	functions = knownFunctions()
)

func knownOperators() overloads {
	integers := []string{"int2", "int4", "int8"}
	numbers := []string{"int2", "int4", "int8", "numeric", "float4", "float8"}
	o := overloads{}

	o.add("= <> < <= > >=", "T T -> bool", numbers...)
	o.add("= <> < <= > >=", "T T -> bool", "text", "uuid")
	// Electric files the inequality of these under "!=", a name that Postgres's parser never gives it.
	o.add("= < <= > >=", "T T -> bool", "date", "time", "timestamp", "timestamptz")
	o.add("= <>", "T T -> bool", "bool", "interval", "anyenum", "anyarray")

	o.add("+ - @", "T -> T", numbers...)
	o.add("+ - *", "T T -> T", numbers...)
	o.add("/ & | #", "T T -> T", integers...)
	o.add("~", "T -> T", integers...)
	o.add("/ ^", "float8 float8 -> float8")
	o.add("^", "numeric numeric -> numeric")
	o.add("|/", "float8 -> float8")

	o.add("||", "text text -> text")
	o.add("~~ ~~* !~~ !~~*", "text text -> bool")

	o.add("+ -", "date int8 -> date")
	o.add("+", "int8 date -> date")
	o.add("-", "date date -> int8")
	o.add("+", "date T -> timestamp", "time", "interval")
	o.add("+", "T date -> timestamp", "time", "interval")
	o.add("-", "date interval -> timestamp")
	o.add("+ -", "T interval -> T", "timestamp", "timestamptz", "interval")
	o.add("+", "time interval -> time")
	o.add("+", "interval T -> T", "timestamp", "timestamptz", "time")
	o.add("-", "T T -> interval", "timestamp", "timestamptz")
	o.add("*", "interval float8 -> interval")
	o.add("*", "float8 interval -> interval")

	o.add("@> <@ &&", "anyarray anyarray -> bool")
	o.add("||", "anycompatiblearray T -> anycompatiblearray", "anycompatible", "anycompatiblearray")
	o.add("||", "anycompatible anycompatiblearray -> anycompatiblearray")
	return o
}

func knownFunctions() overloads {
	o := overloads{}
	o.add("coalesce greatest least", "anycompatible... -> anycompatible")
	o.add("concat", "text... -> text")
	o.add("lower upper", "text -> text")
	o.add("like ilike", "text text -> bool")
	o.add("justify_days justify_hours justify_interval", "interval -> interval")
	o.add("timezone", "text timestamp -> timestamptz")
	o.add("timezone", "text timestamptz -> timestamp")
	o.add("array_cat", "anycompatiblearray anycompatiblearray -> anycompatiblearray")
	o.add("array_prepend", "anycompatible anycompatiblearray -> anycompatiblearray")
	o.add("array_append", "anycompatiblearray anycompatible -> anycompatiblearray")
	o.add("array_ndims", "anyarray -> int4")
	// A type's name is also the function that reads it from text.
	for name := range inputFunctions {
		o.add(name, "text -> "+strings.TrimSuffix(name, "tz")) // Electric says that timestamptz() gives a timestamp.
	}
	return o
}
