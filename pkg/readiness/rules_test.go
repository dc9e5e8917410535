package readiness

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

func TestShippedRulesCompile(t *testing.T) {
	for _, r := range shippedRules() {
		_, err := Compile([]Rule{r.Rule})
		assert.NoError(t, err, "%s %s", r.Group, r.Kinds)
	}
}

func TestShippedRules(t *testing.T) {
	check(t, "cert-manager.io/v1 Certificate",
		example{"renewing", statusWith(holds("Ready"), holds("Issuing")), Ready, ""},
		example{"refused", statusWith(lacks("Ready"), lacks("Issuing")+", reason: Failed, message: no such issuer"), Failed, "Issuing is False (Failed): no such issuer"},
	)
	check(t, "kustomize.toolkit.fluxcd.io/v1 Kustomization",
		example{"behind another", statusWith(lacks("Ready") + ", reason: DependencyNotReady"), Waiting, "Ready is False (DependencyNotReady)"},
	)
	check(t, "gateway.networking.k8s.io/v1 Gateway", example{
		"a bad listener", "status: {" + conditions(holds("Programmed")) + ", listeners: [{name: tls, " + conditions(lacks("ResolvedRefs")+", message: no secret") + "}]}",
		Failed, "listener tls: ResolvedRefs is False: no secret",
	})
	parent := func(condition string) string { return "{" + conditions(condition) + "}" }
	check(t, "gateway.networking.k8s.io/v1 HTTPRoute", example{
		"a parent that it has left", "status: {parents: [" + parent(lacks("Accepted")+", observedGeneration: 1") + ", " + parent(holds("Accepted")+", observedGeneration: 2") + "]}", Ready, "",
	})
	check(t, "kubevirt.io/v1 VirtualMachine",
		example{"halted", "spec: {runStrategy: Halted}, status: {printableStatus: Stopped}", Ready, ""},
		example{"yet to start", "spec: {runStrategy: Always}, status: {printableStatus: Stopped}", Waiting, "printableStatus is Stopped"},
	)
	check(t, "cdi.kubevirt.io/v1beta1 DataVolume", example{"binds on first use", "status: {phase: WaitForFirstConsumer}", Ready, ""})
	check(t, "postgresql.cnpg.io/v1 Cluster", example{"a shape that the rule cannot read", "status: {phase: 1, ready: true}", Ready, ""})
}

func compile(t *testing.T, list ...Rule) *Rules {
	t.Helper()
	rules, err := Compile(list)
	require.NoError(t, err)
	return rules
}

func TestAUsersRule(t *testing.T) {
	full := Rule{Failed: "status.light == 'red'", Waiting: "status.isTrue('Busy')", Ready: "status.lit >= spec.lamps", Message: "'it is ' + status.light"}
	for name, c := range map[string]struct {
		rule   Rule
		fields string
		want   Verdict
	}{
		"ready":                  {full, "spec: {lamps: 2}, status: {lit: 2}", Verdict{}},
		"failed goes first":      {full, "spec: {lamps: 2}, status: {lit: 2, light: red}", Verdict{Failed, "it is red"}},
		"waiting goes next":      {full, "spec: {lamps: 2}, status: {lit: 2, light: dim, " + conditions(holds("Busy")) + "}", Verdict{Waiting, "it is dim"}},
		"a missing field":        {full, "status: {lit: 2}", Verdict{Waiting, "its health rule calls it waiting"}},
		"no status":              {full, "", Verdict{Waiting, NoStatus}},
		"a stale status":         {full, "spec: {lamps: 2}, status: {lit: 2, observedGeneration: 1}", Verdict{Waiting, "its controller has yet to see the change (generation 2, observed 1)"}},
		"always ready":           {Rule{Ready: "true"}, "", Verdict{}},
		"an optional status":     {Rule{StatusOptional: true}, "", Verdict{}},
		"the general rules stay": {Rule{StatusOptional: true}, "status: {phase: Failed}", Verdict{Failed, "phase is Failed"}},
		"no boolean":             {Rule{Ready: "status.light"}, "status: {light: red}", Verdict{Failed, "its health rule cannot be used: ready: it must give a bool, not string"}},
	} {
		c.rule.Group = "example.com"
		assert.Equal(t, c.want, compile(t, c.rule).Judge(parse(t, "example.com/v1 Sign", c.fields), true), name)
	}
}

func TestTheLastRuleThatCoversAKindCounts(t *testing.T) {
	first := Rule{Group: "cert-manager.io", Ready: "true"}
	second := Rule{Group: "cert-manager.io", Kinds: []string{"Issuer"}, Failed: "true"}
	rules := compile(t, first, second, Rule{Kinds: []string{"Service"}, Ready: "true"})
	for kind, want := range map[string]State{"cert-manager.io/v1 Certificate": Ready, "cert-manager.io/v1 Issuer": Failed, "v1 Service": Ready, "v1 Pod": Waiting} {
		assert.Equal(t, want, rules.Judge(parse(t, kind, ""), true).State, kind)
	}
	assert.True(t, rules.Overrides(schema.GroupKind{Kind: "Service"}))
	assert.False(t, rules.Overrides(schema.GroupKind{Group: "keda.sh", Kind: "ScaledJob"}), "a shipped rule is no user's")
	assert.Equal(t, compile(t, first, second).Digest(), compile(t, first, second).Digest())
	assert.NotEqual(t, compile(t, first, second).Digest(), compile(t, second, first).Digest())
	assert.Empty(t, compile(t).Digest())
}

func TestBadRulesAreRefused(t *testing.T) {
	ready := func(source string) Rule { return Rule{Group: "example.com", Ready: source} }
	const ten = "[0,1,2,3,4,5,6,7,8,9]"
	for _, c := range []struct {
		rule Rule
		want string
	}{
		{ready("status.phase =="), "rule 1: ready: at 1:16: Syntax error"},
		{ready("stats.ok"), "undeclared reference to 'stats'"},
		{ready("'yes'"), "it must give a bool, not string"},
		{ready("status.phase.matches('(')"), "invalid matches argument"},
		{ready(strings.Repeat("true && ", 300) + "true"), "limit 2048"},
		{ready(strings.Repeat(ten+".all(x, ", 9) + "true" + strings.Repeat(")", 9)), "more than the limit of 100000 steps"},
		{ready("[1].all(x, [[x, x]].all(y, y == y))"), "only one member"},
		{ready(""), "it needs ready"},
		{Rule{Group: "example.com", Ready: "true", Message: "1"}, "message: it must give a string"},
		{Rule{Group: "example.com/v1", Ready: "true"}, "without a version"},
		{Rule{Group: "example.com", Kinds: []string{"widgets"}, Ready: "true"}, "as in a manifest"},
		{Rule{Ready: "true"}, "it needs a group"},
		{Rule{Kinds: []string{"Secret"}, Failed: "true", Message: "self.data.key"}, "no rule may cover Secrets"},
	} {
		_, err := Compile([]Rule{c.rule})
		assert.ErrorContains(t, err, c.want)
	}
}

func TestARuleThatCostsTooMuchFailsItsObject(t *testing.T) {
	u := parse(t, "example.com/v1 Sign", "status: {text: abc, list: ["+strings.Repeat("1, ", 200)+"]}")
	for _, source := range []string{
		"status.list.all(a, status.list.all(b, status.list.all(c, true)))",
		"size([status.text]" + strings.Repeat(".map(x, x + x)", 28) + ") > 0",
		"size([status.list]" + strings.Repeat(".map(x, x + x)", 28) + ") > 0",
	} {
		verdict := compile(t, Rule{Group: "example.com", Ready: source}).Judge(u, true)
		assert.Equal(t, Verdict{Failed, "its health rule cannot be used: ready: it takes more than the limit of 100000 steps"}, verdict, source)
	}
}

func TestBuiltIn(t *testing.T) {
	for group, want := range map[string]bool{"": true, "apps": true, "networking.k8s.io": true, "gateway.networking.k8s.io": false, "metrics.k8s.io": false} {
		assert.Equal(t, want, BuiltIn(group), group)
	}
}
