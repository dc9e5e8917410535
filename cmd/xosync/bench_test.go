package main

import (
	"fmt"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/xosync/xosync/models"
	"github.com/xosync/xosync/pkg/coreclient"
	"github.com/xosync/xosync/proto/xospb"
)

var cpuSeconds = regexp.MustCompile(`(?m)^process_cpu_seconds_total (\S+)`)

// BenchmarkPrune shows whether the work that deletes stays linear: renaming many records at once, and a cascade over them.
// It reports xosync's CPU time for each record. Run it with -benchtime 1x.
func BenchmarkPrune(b *testing.B) {
	for _, size := range []int{500, 5000} {
		b.Run(strconv.Itoa(size), func(b *testing.B) {
			for b.Loop() {
				measurePrune(b, size)
			}
		})
	}
}

func measurePrune(b *testing.B, size int) {
	w := newWorld(b, "xoscore", b.TempDir())
	w.liftHold()
	p := startXosync(b, w.env, "--pull-interval=0")
	domain, err := w.client.Do(b.Context(), coreclient.Op{Verb: coreclient.Create, Record: w.blank(models.TrustDomain, w.namespace)})
	require.NoError(b, err)
	spent := 0.0
	phase := func(name string, ops []coreclient.Op, pending *xospb.Query) []coreclient.Outcome {
		outcomes, err := w.client.Write(b.Context(), coreclient.Each, ops)
		require.NoError(b, err)
		for {
			time.Sleep(time.Second)
			left, err := w.client.List(b.Context(), models.KubernetesConfigMap, pending)
			if require.NoError(b, err); len(left) == 0 {
				break
			}
		}
		page, err := p.get("/metrics")
		require.NoError(b, err)
		total, _ := strconv.ParseFloat(cpuSeconds.FindStringSubmatch(page)[1], 64)
		b.ReportMetric((total-spent)*1000/float64(size), name+"-ms/record")
		spent = total
		return outcomes
	}
	ops := make([]coreclient.Op, size)
	for i := range ops {
		ops[i] = coreclient.Op{Verb: coreclient.Create, Record: w.blank(models.KubernetesConfigMap, fmt.Sprint("old-", i))}
		models.Set(ops[i].Record, "trust_domain", models.Number(domain.GetId()))
	}
	for i, created := range phase("create", ops, coreclient.Dirty()) {
		ops[i] = coreclient.Op{Verb: coreclient.Update, Record: created.Record, Fields: []string{"name"}}
		models.Set(ops[i].Record, "name", models.Text(fmt.Sprint("new-", i)))
	}
	phase("rename", ops, coreclient.Dirty())
	phase("delete", []coreclient.Op{{Verb: coreclient.Delete, Record: domain}}, coreclient.Deleted())
}
