// Package sorting sorts slices with one copy of the algorithm. Go compiles slices.SortFunc anew for
// each type of element, and every copy adds about 25 KB to the runtime's module.
package sorting

import "sort"

// By does what slices.SortFunc does.
func By[Element any](all []Element, compare func(a, b Element) int) {
	sort.Slice(all, func(i, j int) bool { return compare(all[i], all[j]) < 0 })
}

// StablyBy does what slices.SortStableFunc does.
func StablyBy[Element any](all []Element, compare func(a, b Element) int) {
	sort.SliceStable(all, func(i, j int) bool { return compare(all[i], all[j]) < 0 })
}
