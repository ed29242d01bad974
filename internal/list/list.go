// Package list holds what package slices lacks.
package list

// Map returns one value for each item.
func Map[Item, Value any](items []Item, value func(Item) Value) []Value {
	values := make([]Value, len(items))
	for k, item := range items {
		values[k] = value(item)
	}
	return values
}

// MapOrNil is Map, but returns nil if there are no items.
func MapOrNil[Item, Value any](items []Item, value func(Item) Value) []Value {
	if len(items) == 0 {
		return nil
	}
	return Map(items, value)
}

// Pick returns the items at some positions, or nil if there are no items.
func Pick[Item any](items []Item, positions []int) []Item {
	if len(items) == 0 {
		return nil
	}
	return Map(positions, func(i int) Item { return items[i] })
}

// Range returns the integers from first up to, but not including, end.
func Range(first, end int) []int {
	numbers := make([]int, end-first)
	for k := range numbers {
		numbers[k] = first + k
	}
	return numbers
}
