// Package seq has the operations on slices that package slices lacks. Each keeps the order of its input, so that a
// result is the same on every run.
package seq

import (
	"cmp"
	"slices"
)

// Filter returns a new slice with the items that keep accepts.
func Filter[T any](items []T, keep func(T) bool) []T {
	var kept []T
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

// GroupBy splits the items by key. The groups are in the order in which their keys first appear.
func GroupBy[T any, K comparable](items []T, key func(T) K) [][]T {
	var groups [][]T
	index := map[K]int{}
	for _, item := range items {
		k := key(item)
		if _, ok := index[k]; !ok {
			index[k] = len(groups)
			groups = append(groups, nil)
		}
		groups[index[k]] = append(groups[index[k]], item)
	}
	return groups
}

// Longest returns the first of the longest lists. There must be at least one list.
func Longest[T any](lists [][]T) []T {
	return slices.MaxFunc(lists, func(x, y []T) int { return cmp.Compare(len(x), len(y)) })
}

// TrueFirst is a comparison by which true sorts before false.
func TrueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	default:
		return 1
	}
}
