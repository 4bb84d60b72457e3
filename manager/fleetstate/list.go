package fleetstate

import "encoding/json"

// List is a slice that encodes as [] when nil, because clients iterate it
// without a check.
type List[T any] []T

// MarshalJSON implements json.Marshaler.
func (l List[T]) MarshalJSON() ([]byte, error) {
	if l == nil {
		return []byte("[]"), nil
	}
	return json.Marshal([]T(l))
}
