// Package healthrules turns the option health_rules into rules that judge objects. It joins models, which knows no
// Kubernetes, to readiness, which knows no XOS.
package healthrules

import (
	"encoding/json"
	"fmt"

	"go.yaml.in/yaml/v3"

	"github.com/xosync/xosync/models"
	"github.com/xosync/xosync/pkg/readiness"
	"github.com/xosync/xosync/pkg/yamlfile"
)

// Compile returns nil, which stands for the built-in rules, if the list is empty.
func Compile(list models.HealthRules) (*readiness.Rules, error) {
	rules := make([]readiness.Rule, len(list))
	for i, rule := range list {
		rules[i] = readiness.Rule(rule)
	}
	compiled, err := readiness.Compile(rules)
	if err != nil {
		return nil, fmt.Errorf("option health_rules: %w", err)
	}
	return compiled, nil
}

// Check refuses a record whose options hold a bad rule.
func Check(r models.Record) error {
	list, err := models.OwnHealthRules(r)
	if err == nil {
		_, err = Compile(list)
	}
	return err
}

// ReadFile reads and checks a file of rules: YAML or JSON, with a rule or a list of rules in each document.
func ReadFile(path string) (models.HealthRules, error) {
	data, err := yamlfile.ReadFile(path)
	if err != nil {
		return nil, err
	}
	roots, err := yamlfile.Documents(data)
	if err != nil {
		return nil, yamlfile.InFile(path, err)
	}
	var nodes []*yaml.Node
	var faults yamlfile.Errors
	for _, root := range roots {
		faults = append(faults, yamlfile.RepeatedKeys(root)...)
		if yamlfile.IsList(root) {
			nodes = append(nodes, yamlfile.Items(root)...)
		} else {
			nodes = append(nodes, root)
		}
	}
	switch {
	case len(roots) == 0:
		return nil, fmt.Errorf("%s holds no rules", path)
	case len(nodes) > models.MaxHealthRules:
		return nil, fmt.Errorf("%s has %d rules, and the limit is %d", path, len(nodes), models.MaxHealthRules)
	}
	list := make(models.HealthRules, len(nodes))
	for i, node := range nodes {
		if list[i], err = read(node); err != nil {
			faults.Addf(node.Line, "%v", err)
		}
	}
	return list, yamlfile.InFile(path, faults.Err())
}

func read(node *yaml.Node) (rule models.HealthRule, err error) {
	value, err := yamlfile.Value(node)
	if err != nil {
		return rule, err
	}
	text, err := json.Marshal(value)
	if err != nil {
		return rule, err
	}
	if rule, err = models.ParseHealthRule(text); err != nil {
		return rule, err
	}
	return rule, readiness.Rule(rule).Check()
}
