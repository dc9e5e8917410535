package models

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/xosync/xosync/models/spelling"
)

// OptionsField is the field that holds a record's options.
const OptionsField = "service_specific_attribute"

// Drift says what to do about a change that someone else makes to a record's objects.
type Drift string

// The drift modes. The zero value is DriftRepair.
const (
	DriftRepair Drift = "repair"
	DriftReport Drift = "report"
	DriftIgnore Drift = "ignore"
)

// Options steer how a record is synced. Those on a KubernetesService are the defaults of every record under it.
type Options struct {
	// Namespace is for objects that name none.
	Namespace string `json:"namespace,omitempty"`
	// Namespaced, unless empty, confines the record's objects to these namespaces, of which the first is its default.
	// xoscore sets it in what a team writes. A release that does not know the key takes it for a slip, and applies nothing.
	Namespaced []string `json:"namespaced,omitempty"`
	// ForClusters, on a Service, are the ids of the clusters of the team that wrote it. They say whose it is while it has no slices.
	ForClusters []int32 `json:"for_clusters,omitempty"`
	Drift       Drift   `json:"drift,omitempty"`
	// DependsOn names records that must be OK first: NAME for a resource record, or MODEL/NAME.
	DependsOn []string `json:"depends_on,omitempty"`
	// Adopt lets the record take over existing objects that no live record holds.
	Adopt bool `json:"adopt,omitempty"`
	// Recreate lets an object be deleted and made again when an immutable field changes.
	Recreate bool `json:"recreate,omitempty"`
	// DeleteClaims deletes a StatefulSet's PersistentVolumeClaims with it.
	DeleteClaims bool `json:"delete_claims,omitempty"`
	// GracePeriodSeconds is given to pods that are deleted, in place of their own.
	GracePeriodSeconds *int64 `json:"grace_period_seconds,omitempty"`
	// ServiceAccount, as NAME or NAMESPACE/NAME, is the identity that the objects are written as.
	ServiceAccount string `json:"service_account,omitempty"`
	// DeleteHoldSeconds, on a KubernetesService, is how long a mass delete is held. -1 holds it until it is confirmed.
	DeleteHoldSeconds *int32 `json:"delete_hold_seconds,omitempty"`
	// ClusterLabels, on a KubernetesService, are what fleets choose it by.
	ClusterLabels map[string]string `json:"cluster_labels,omitempty"`
	// HealthRules say how to judge objects. A record's come after those that it inherits, and the last for a kind counts.
	HealthRules HealthRules `json:"health_rules,omitempty"`
	// Ignore names the fields that are left to others. A record's entries add to its cluster's.
	Ignore []Ignore `json:"ignore,omitempty"`
	// SkipHooks runs none of a chart's hooks, apart from its tests.
	SkipHooks bool `json:"skip_hooks,omitempty"`
	// RollbackID, when it changes, makes the edit a rollback for hooks. TestID, when it changes, runs the tests.
	RollbackID string `json:"rollback_id,omitempty"`
	TestID     string `json:"test_id,omitempty"`
	// Restart asks for workloads to roll their pods.
	Restart *Restart `json:"restart,omitempty"`
	// Heal asks for pods to be replaced.
	Heal *Heal `json:"heal,omitempty"`
}

// Heal is a request to replace pods. It is carried out once for each ID.
type Heal struct {
	// ID is any text of up to MaxHealID characters that differs from the previous request's.
	ID string `json:"id"`
	// Pods are NAME or NAMESPACE/NAME. None means every pod of the record.
	Pods []string `json:"pods,omitempty"`
}

// Restart is a request for a rolling restart. It is carried out once for each ID.
type Restart struct {
	// ID is like that of a Heal.
	ID string `json:"id"`
	// Workloads are NAME or KIND/NAME. None means every Deployment, StatefulSet and DaemonSet of the record.
	Workloads []string `json:"workloads,omitempty"`
}

// MaxHealID is the longest ID of a Heal or a Restart.
const MaxHealID = 32

var optionNames = func() (names []string) {
	for field := range reflect.TypeFor[Options]().Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		names = append(names, name)
	}
	return names
}()

var namesAnOption = regexp.MustCompile(`\b(` + strings.Join(optionNames, "|") + `)\W{0,3}[:=]`)

// CheckClusterOptions refuses a KubernetesService whose options cannot be read, since that would fail all of its
// records. Any other record passes: its options concern it alone, and its status reports them.
func CheckClusterOptions(r Record) error {
	if Leaf(r) != KubernetesService {
		return nil
	}
	_, err := OptionsOf(r, Options{})
	return err
}

// OptionsOf reads the record's options over the given defaults, of which a team's limits, DependsOn, DeleteHoldSeconds, ClusterLabels and the requests are not inherited.
//
// Other XOS services keep their own data in the same field, so text that does not open with a brace and keys that are
// not ours are passed over. Broken JSON, and a key that is nearly one of ours, are errors.
func OptionsOf(r Record, defaults Options) (Options, error) {
	options := defaults
	options.DependsOn, options.Heal, options.Restart, options.DeleteHoldSeconds = nil, nil, nil, nil
	options.RollbackID, options.TestID, options.Namespaced, options.ForClusters, options.ClusterLabels = "", "", nil, nil, nil
	if options.GracePeriodSeconds != nil {
		options.GracePeriodSeconds = new(*options.GracePeriodSeconds) // decoding writes through the pointer
	}
	text := optionsText(r)
	if !strings.HasPrefix(text, "{") {
		// Passing this over would change the defaults of every record in the cluster.
		if Leaf(r) == KubernetesService && namesAnOption.MatchString(text) {
			return Options{}, fmt.Errorf(`%s: options must be a JSON object, such as {"drift": "ignore"}`, OptionsField)
		}
		return options, nil
	}
	options.HealthRules, options.Ignore = nil, nil
	if err := decodeOptions(text, &options); err != nil {
		return Options{}, fmt.Errorf("%s: %w", OptionsField, err)
	}
	options.HealthRules = slices.Concat(defaults.HealthRules, options.HealthRules)
	options.Ignore = slices.Concat(defaults.Ignore, options.Ignore)
	return options, nil
}

func optionsText(r Record) string {
	return strings.TrimSpace(strings.TrimPrefix(Get(r, OptionsField).Text(), "\ufeff"))
}

func decodeOptions(text string, options *Options) error {
	var keys map[string]json.RawMessage
	if err := json.Unmarshal([]byte(text), &keys); err != nil {
		return fmt.Errorf("not valid JSON: %w", err)
	}
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		if near := spelling.Nearest(key, optionNames); near != "" && near != key {
			return fmt.Errorf("unknown option %q; did you mean %q?", key, near)
		}
	}
	if err := json.Unmarshal([]byte(text), options); err != nil {
		if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			return fmt.Errorf("option %s cannot be a JSON %s", wrong.Field, wrong.Value)
		}
		return err
	}
	// With its list misspelt, a request would replace every pod.
	for _, request := range [][2]string{{"heal", "pods"}, {"restart", "workloads"}} {
		var inner map[string]json.RawMessage
		_ = json.Unmarshal(keys[request[0]], &inner) // it is absent, or has just been read as an object
		for _, key := range slices.Sorted(maps.Keys(inner)) {
			if key != "id" && key != request[1] {
				return fmt.Errorf("option %s takes id and %s, not %q", request[0], request[1], key)
			}
		}
	}
	switch {
	case !slices.Contains([]Drift{"", DriftRepair, DriftReport, DriftIgnore}, options.Drift):
		return fmt.Errorf("option drift must be repair, report or ignore, not %q", options.Drift)
	case options.GracePeriodSeconds != nil && *options.GracePeriodSeconds < 0:
		return errors.New("option grace_period_seconds cannot be negative")
	case options.DeleteHoldSeconds != nil && *options.DeleteHoldSeconds < -1:
		return errors.New("option delete_hold_seconds must be a number of seconds, or -1 to hold until confirmed")
	case options.Restart != nil && (options.Restart.ID == "" || len(options.Restart.ID) > MaxHealID):
		return fmt.Errorf("option restart needs an id of 1 to %d characters", MaxHealID)
	case options.Heal != nil && (options.Heal.ID == "" || len(options.Heal.ID) > MaxHealID):
		return fmt.Errorf("option heal needs an id of 1 to %d characters", MaxHealID)
	}
	if err := checkNamespaces(options.Namespaced); err != nil {
		return fmt.Errorf("option namespaced: %w", err)
	}
	for _, dependency := range options.DependsOn {
		if _, _, err := ParseDependency(dependency); err != nil {
			return err
		}
	}
	return checkLabels(options.ClusterLabels)
}

// EditOptions changes the options stored in r, and keeps the keys that are not ours and the options that edit leaves as they are.
func EditOptions(r Record, edit func(*Options)) error {
	keys := map[string]json.RawMessage{}
	if text := optionsText(r); text != "" {
		if !strings.HasPrefix(text, "{") || json.Unmarshal([]byte(text), &keys) != nil {
			return fmt.Errorf("%s holds text that is not a JSON object, so options cannot be added to it", OptionsField)
		}
	}
	options, err := OptionsOf(r, Options{})
	if err != nil {
		return err
	}
	// Only keys with a value are replaced, so an explicit false that overrides a default stays.
	for key := range optionKeys(options) {
		delete(keys, key)
	}
	edit(&options)
	maps.Copy(keys, optionKeys(options))
	text, err := json.Marshal(keys)
	if err != nil {
		return err
	}
	if err := decodeOptions(string(text), &Options{}); err != nil {
		return err
	}
	if len(keys) > 0 || Get(r, OptionsField).Text() != "" {
		Set(r, OptionsField, Text(string(text)))
	}
	return nil
}

func optionKeys(options Options) (keys map[string]json.RawMessage) {
	// Neither call can fail: Options is a plain struct.
	text, _ := json.Marshal(options)
	_ = json.Unmarshal(text, &keys)
	return keys
}

// ParseDependency splits an entry of Options.DependsOn.
func ParseDependency(entry string) (*Model, string, error) {
	if entry == "" {
		return nil, "", errors.New("option depends_on has an empty entry")
	}
	if prefix, name, ok := strings.Cut(entry, "/"); ok {
		for _, m := range all {
			if !strings.EqualFold(m.Name, prefix) {
				continue
			}
			if name == "" {
				return nil, "", fmt.Errorf("option depends_on has no name after %q", entry)
			}
			return m, name, nil
		}
	}
	return KubernetesResourceInstance, entry, nil
}
