package readiness

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	_ "embed"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/xosync/xosync/pkg/readiness/internal/expr"
)

// Rule says in CEL how to judge some kinds. docs/health.md describes the language.
type Rule struct {
	// Group is the API group, and Kinds are those of its kinds that the rule covers. None means all.
	Group string   `yaml:"group"`
	Kinds []string `yaml:"kinds"`
	// Failed, Waiting and Ready are tried in this order, and the first that is true decides. If none is, an object
	// waits, unless the rule has no Ready: then the general rules decide.
	Failed  string `yaml:"failed"`
	Waiting string `yaml:"waiting"`
	Ready   string `yaml:"ready"`
	// Message gives the reason for an object that is not ready.
	Message string `yaml:"message"`
	// StatusOptional makes an object ready while it has no status.
	StatusOptional bool `yaml:"status_optional"`
}

// Rules are a user's rules over the built-in ones. They never change, and nil stands for the built-in ones alone.
type Rules struct {
	list   []compiledRule
	digest string
}

// Compile checks a user's rules. Of several that cover a kind, the last counts. It returns nil for none.
func Compile(list []Rule) (*Rules, error) {
	if len(list) == 0 {
		return nil, nil
	}
	rules, hash := &Rules{}, sha256.New()
	for i, r := range list {
		r.Kinds = slices.Clone(r.Kinds)
		compiled, err := r.compile()
		if err != nil {
			return nil, fmt.Errorf("rule %d: %w", i+1, err)
		}
		rules.list = append(rules.list, compiled)
		fmt.Fprintf(hash, "%q %q %q %t\n", r.Group, r.Kinds, []string{r.Failed, r.Waiting, r.Ready, r.Message}, r.StatusOptional)
	}
	rules.digest = hex.EncodeToString(hash.Sum(nil)[:16])
	return rules, nil
}

// Check returns what [Compile] would find wrong with the rule.
func (r Rule) Check() error {
	_, err := r.compile()
	return err
}

func (r Rule) compile() (compiledRule, error) {
	if err := r.checkFields(); err != nil {
		return compiledRule{}, err
	}
	compiled := compileLazily(r)
	_, err := compiled.programs()
	return compiled, err
}

func (r Rule) checkFields() error {
	for _, kind := range r.Kinds {
		if len(validation.IsDNS1035Label(strings.ToLower(kind))) > 0 || kind == strings.ToLower(kind) {
			return fmt.Errorf("kinds: %.80q is not written as in a manifest, such as Certificate", kind)
		}
	}
	switch {
	case r.Group != "" && len(validation.IsDNS1123Subdomain(r.Group)) > 0:
		return fmt.Errorf("group: %.80q is no API group; write it without a version, such as cert-manager.io", r.Group)
	case r.Group == "" && len(r.Kinds) == 0:
		return errors.New("it needs a group, or kinds of the core group")
	case r.covers(schema.GroupKind{Kind: "Secret"}):
		return errors.New("no rule may cover Secrets, since a status could give their values away")
	case r.Failed+r.Waiting+r.Ready == "" && !r.StatusOptional:
		return errors.New("it needs ready, waiting, failed or status_optional")
	}
	return nil
}

func (r Rule) covers(kind schema.GroupKind) bool {
	return r.Group == kind.Group && (len(r.Kinds) == 0 || slices.Contains(r.Kinds, kind.Kind))
}

// Judge judges an object. hasStatus says that its kind has a status subresource, so that a controller is expected to report.
func (r *Rules) Judge(u *unstructured.Unstructured, hasStatus bool) Verdict {
	o, kind := object{u}, u.GroupVersionKind().GroupKind()
	verdict := r.judge(o, kind, hasStatus)
	// A Job's outcome stands, also while its TTL removes it.
	if (verdict.State == Ready || verdict.State == Unknown) && o.text("metadata", "deletionTimestamp") != "" && kind != jobKind {
		return waiting("it is being deleted")
	}
	return verdict
}

func (r *Rules) judge(o object, kind schema.GroupKind, hasStatus bool) Verdict {
	fallback := func() Verdict { return custom(o, hasStatus) }
	if BuiltIn(kind.Group) {
		fallback = func() Verdict { return kubernetes(o, kind) }
	}
	if own := r.own(kind); own != nil {
		verdict, err := own.judge(o, fallback)
		if err != nil {
			return Verdict{Failed, "its health rule cannot be used: " + err.Error()}
		}
		return verdict
	}
	if BuiltIn(kind.Group) {
		return fallback()
	}
	if shipped := lastCovering(shippedRules(), kind); shipped != nil {
		// An error means that the kind has changed its shape since the rule was written.
		if verdict, err := shipped.judge(o, fallback); err == nil {
			return verdict
		}
	}
	return fallback()
}

// Overrides reports whether a user's rule covers the kind. Such a rule may read any field of an object.
func (r *Rules) Overrides(kind schema.GroupKind) bool { return r.own(kind) != nil }

func (r *Rules) own(kind schema.GroupKind) *compiledRule {
	if r == nil {
		return nil
	}
	return lastCovering(r.list, kind)
}

// Digest is equal for rules that are equal, and empty for the built-in ones.
func (r *Rules) Digest() string {
	if r == nil {
		return ""
	}
	return r.digest
}

//go:embed rules.yaml
var shippedText []byte

// shippedRules are read for the first custom object, and each is compiled for the first object that it covers.
var shippedRules = sync.OnceValue(func() (list []compiledRule) {
	var rules []Rule
	decoder := yaml.NewDecoder(bytes.NewReader(shippedText))
	decoder.KnownFields(true)
	if err := decoder.Decode(&rules); err != nil {
		panic(err) // The text is part of the program.
	}
	for _, r := range rules {
		list = append(list, compileLazily(r))
	}
	return list
})

func lastCovering(list []compiledRule, kind schema.GroupKind) *compiledRule {
	for i := range slices.Backward(list) {
		if list[i].covers(kind) {
			return &list[i]
		}
	}
	return nil
}

// compiledRule is a rule with its programs, which are made when first asked for.
type compiledRule struct {
	Rule
	programs func() (programs, error)
}

type programs struct {
	// of is indexed by State.
	of      [Failed + 1]*expr.Program
	message *expr.Program
}

func compileLazily(r Rule) compiledRule {
	return compiledRule{r, sync.OnceValues(func() (p programs, err error) {
		for state, source := range [...]string{Ready: r.Ready, Waiting: r.Waiting, Failed: r.Failed} {
			if p.of[state], err = expr.Compile(source, expr.Bool); err != nil {
				return p, fmt.Errorf("%s: %w", State(state).field(), err)
			}
		}
		if p.message, err = expr.Compile(r.Message, expr.Text); err != nil {
			return p, fmt.Errorf("message: %w", err)
		}
		return p, nil
	})}
}

// field names a state's expression in a rule.
func (s State) field() string { return strings.ToLower(s.String()) }

func (d *compiledRule) judge(o object, fallback func() Verdict) (Verdict, error) {
	silent := isEmpty(o.Object["status"])
	if silent && d.StatusOptional {
		return Verdict{}, nil
	}
	if verdict, stale := staleStatus(o); stale {
		return verdict, nil
	}
	p, err := d.programs()
	if err != nil {
		return Verdict{}, err
	}
	state, decided, err := p.decide(o)
	switch {
	case err != nil || state == Ready:
		return Verdict{}, err
	case !decided && d.Ready == "":
		return fallback(), nil
	case !decided && silent:
		return Verdict{Waiting, NoStatus}, nil
	}
	message, err := p.message.Text(o.Object)
	if err != nil {
		return Verdict{}, fmt.Errorf("message: %w", err)
	}
	if message == "" {
		message = cmp.Or(complaint(o), "its health rule calls it "+state.field())
	}
	return Verdict{state, message}, nil
}

func (p programs) decide(o object) (state State, decided bool, err error) {
	for _, state := range []State{Failed, Waiting, Ready} {
		holds, err := p.of[state].Holds(o.Object)
		if err != nil {
			return state, false, fmt.Errorf("%s: %w", state.field(), err)
		}
		if holds {
			return state, true, nil
		}
	}
	return Waiting, false, nil
}
