package scenario

import (
	"encoding/json"
	"time"

	"k8s.io/apimachinery/pkg/labels"
)

// These types hold text as written, so that validation can report a bad value with its field.
// Their methods assume a valid one.

// Selector is a label selector as kubectl -l takes it.
type Selector string

// Parsed returns the selector. An empty one matches everything.
func (s Selector) Parsed() labels.Selector {
	selector, err := labels.Parse(string(s))
	if err != nil {
		return labels.Nothing()
	}
	return selector
}

// Duration is a time such as "90s".
type Duration string

// Or returns the duration, or fallback if there is none.
func (d Duration) Or(fallback time.Duration) time.Duration {
	duration, err := time.ParseDuration(string(d))
	if err != nil {
		return fallback
	}
	return duration
}

// UnmarshalJSON lets a bare number through to validation, which asks for its unit.
func (d *Duration) UnmarshalJSON(data []byte) error {
	*d = Duration(scalar(data))
	return nil
}

// Quantity is an amount of a resource, such as 2, "500m" or "4Gi".
type Quantity string

// UnmarshalJSON takes a number or a string.
func (q *Quantity) UnmarshalJSON(data []byte) error {
	*q = Quantity(scalar(data))
	return nil
}

func scalar(data []byte) string {
	var text string
	if json.Unmarshal(data, &text) != nil {
		return string(data)
	}
	return text
}
