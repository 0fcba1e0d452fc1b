package scenario

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

const maxWait = time.Hour

func (v *validator) expect(expect *Expect, path *field.Path) {
	if len(expect.Pods)+len(expect.Nodes) == 0 {
		v.add(field.Required(path, "a check under pods or nodes"))
	}
	v.duration(expect.Within, path.Child("within"))
	v.duration(expect.For, path.Child("for"))
	for i := range expect.Pods {
		v.podCheck(&expect.Pods[i], path.Child("pods").Index(i))
	}
	for i, check := range expect.Nodes {
		path := path.Child("nodes").Index(i)
		v.selector(check.Selector, path.Child("selector"))
		v.group(check.Group, path.Child("group"))
		v.required(path.Child("count"), check.Count != nil)
		v.atLeast(0, check.Count, path.Child("count"))
	}
}

func (v *validator) podCheck(check *PodCheck, path *field.Path) {
	v.pods(&check.Pods, path)
	// Without a count, a check would pass as soon as the first pod was placed.
	if check.Running == nil && check.Pending == nil && check.Succeeded == nil && len(check.PerGroup)+len(check.PerZone)+len(check.PerLabel) == 0 {
		v.add(field.Required(path, "a count: running, pending, succeeded, perGroup, perZone or perLabel"))
	}
	v.atLeast(0, check.Running, path.Child("running"))
	v.atLeast(0, check.Pending, path.Child("pending"))
	v.atLeast(0, check.Succeeded, path.Child("succeeded"))
	v.atLeast(1, check.MaxPerNode, path.Child("maxPerNode"))
	v.atLeast(0, check.MaxZoneSkew, path.Child("maxZoneSkew"))
	if check.Message != "" && (check.Pending == nil || *check.Pending == 0) {
		v.add(field.Forbidden(path.Child("message"), "only pending pods have a message: set pending to 1 or more"))
	}
	v.selector(check.OnNodes, path.Child("onNodes"))
	v.group(check.Group, path.Child("group"))
	for _, group := range slices.Sorted(maps.Keys(check.PerGroup)) {
		v.group(group, path.Child("perGroup"))
		v.atLeast(0, new(check.PerGroup[group]), path.Child("perGroup").Key(group))
	}
	for _, zone := range slices.Sorted(maps.Keys(check.PerZone)) {
		v.atLeast(0, new(check.PerZone[zone]), path.Child("perZone").Key(zone))
	}
	for _, key := range slices.Sorted(maps.Keys(check.PerLabel)) {
		for _, value := range slices.Sorted(maps.Keys(check.PerLabel[key])) {
			v.atLeast(0, new(check.PerLabel[key][value]), path.Child("perLabel").Key(key).Key(value))
		}
	}
}

func (v *validator) group(name string, path *field.Path) {
	switch {
	case name == "" || v.groups == nil || v.groups.Has(name):
	case len(v.groups) == 0:
		v.add(field.Invalid(path, name, "the scenario has no policy at this step"))
	default:
		v.add(field.NotSupported(path, name, sets.List(v.groups)))
	}
}

func (v *validator) atLeast(least int, value *int, path *field.Path) {
	if value != nil && *value < least {
		v.add(field.Invalid(path, *value, fmt.Sprintf("must be at least %d", least)))
	}
}

func (v *validator) duration(value Duration, path *field.Path) {
	if duration := value.Or(0); value != "" && (duration <= 0 || duration > maxWait) {
		v.add(field.Invalid(path, value, "must be a time with a unit, such as 30s or 2m, above 0s and up to 1h"))
	}
}
