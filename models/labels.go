package models

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"sync"
)

// The syntax of Kubernetes' labels.
const labelWord = `[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?`

var (
	labelKey   = onDemand(`^([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?/)?` + labelWord + `$`)
	labelValue = onDemand(`^(` + labelWord + `)?$`)
)

// onDemand is for patterns with long counted repeats, which would add a millisecond to the start of every program.
func onDemand(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

// ClusterLabels returns a KubernetesService's labels. One whose options cannot be read has none.
func ClusterLabels(cluster Record) map[string]string {
	options, _ := OptionsOf(cluster, Options{})
	return options.ClusterLabels
}

// maxLabels bounds the labels of one cluster, which every fleet's selectors are matched against.
const maxLabels = 256

func checkLabels(labels map[string]string) error {
	if len(labels) > maxLabels {
		return fmt.Errorf("a cluster may have %d labels", maxLabels)
	}
	const rule = "up to 63 letters, digits, '-', '_' and '.', with a letter or digit at each end"
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		if !labelKey().MatchString(key) {
			return fmt.Errorf("%.100q cannot be a label's key, which has %s, and may follow a prefix such as example.com/", key, rule)
		}
		if !labelValue().MatchString(labels[key]) {
			return fmt.Errorf("%.100q cannot be the value of the label %s, which has %s", labels[key], key, rule)
		}
	}
	return nil
}
