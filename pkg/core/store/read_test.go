package store

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/xosync/xosync/models"
	"github.com/xosync/xosync/proto/xospb"
)

func TestQueries(t *testing.T) {
	onBoth(t, func(t *testing.T, f *fixture) {
		one, two := f.domain("one"), f.domain("two")
		f.do(enact(f.configMap(one, "Été")))
		f.create(models.KubernetesSecret, values{"name": text("100%_'"), "trust_domain_id": idOf(two)})
		f.do(edit(f.configMap(two, "long"), values{"data": text(strings.Repeat("x", 9000) + "\nneedle")}))
		f.create(models.Principal, values{"name": text("shares the link's name"), "trust_domain_id": idOf(one)})
		for query, want := range map[string][]int32{
			"name=Été": {1}, "name=été": nil, "name__iexact=éTÉ": {1}, "name__contains=%_'": {2}, "name__contains=_%": nil,
			"trust_domain_id=1": {1}, "trust_domain=2": {2, 3}, "trust_domain__name=two": {2, 3}, "trust_domain__pk__gt=1": {2, 3},
			"trust_domain__owner__leaf_model_name=KubernetesService": {1, 2, 3}, "trust_domain__owner__site__name__isnull=1": {1, 2, 3},
			"enacted__isnull=0": {1}, "enacted=2027-01-15T08:00:00.123456Z": {1}, "updated__gt=2027-01-15 08:00:00.123456": {3},
			"backend_need_delete=True": {1}, "id=3": {3}, "id=0": nil, "id=-1": nil, "data__regex=x.needle$": {3}, "data__contains=": {3},
		} {
			name, value, _ := strings.Cut(query, "=")
			q := where(name, value)
			require.Equal(t, want, ids(f.list(models.KubernetesData, q)), query)
			q.Elements[0].Invert = true
			require.Len(t, f.list(models.KubernetesData, q), 3-len(want), "not "+query)
		}
		require.Equal(t, []int32{3}, ids(f.list(models.KubernetesConfigMap, where("trust_domain_id", "2"))))

		_, _, err := f.Read(f.ctx, Selection{Model: models.Slice, Query: where("creator__password__startswith", "$")})
		require.Equal(t, codes.PermissionDenied, status.Code(err))
	})
}

func TestASearchEndsWithoutADeadline(t *testing.T) {
	t.Parallel()
	f := open(t, Options{Database: newSQLite(t)})
	f.fill(f.domain("demo"), 1, values{"data": text(strings.Repeat("a", 4<<20))})
	f.searchTime = 50 * time.Millisecond
	_, _, err := f.Read(f.ctx, Selection{Model: models.KubernetesData, Query: where("data__regex", strings.Repeat("[ab]{999}", 4)+"c")})
	require.Equal(t, errSlowSearch, err)
}

func (f *fixture) fill(domain models.Record, count int, extra values) {
	for done := 0; done < count; done += 1000 {
		ops := make([]Op, min(1000, count-done))
		for i := range ops {
			m := []*models.Model{models.KubernetesConfigMap, models.KubernetesConfigMap, models.KubernetesSecret}[i%3]
			ops[i] = creation(m, extra)
			models.Set(ops[i].Record, "name", text(fmt.Sprint("record-", done+i)))
			models.Set(ops[i].Record, "trust_domain_id", idOf(domain))
		}
		for _, outcome := range f.write(Batch{Ops: ops}) {
			require.NoError(f.t, outcome.Err)
		}
	}
}

func TestPages(t *testing.T) {
	onBoth(t, func(t *testing.T, f *fixture) {
		domain, all := f.domain("demo"), make([]int32, pageRecords+3)
		f.fill(domain, pageRecords, nil)
		page, more, err := f.Read(f.ctx, Selection{Model: models.KubernetesData})
		require.NoError(t, err)
		require.Len(t, page, pageRecords)
		require.False(t, more)

		f.fill(domain, 3, values{"data": text(strings.Repeat("x", pageBytes/2))})
		for i := range all {
			all[i] = int32(i + 1)
		}
		for _, query := range []*xospb.Query{dirtyQuery, where("trust_domain_id", "1")} {
			require.Equal(t, all, ids(f.list(models.KubernetesData, query)))
		}
		page, more, err = f.Read(f.ctx, Selection{Model: models.KubernetesData, AfterID: pageRecords, IDs: append([]int32{9999, 1002, -4}, all...)})
		require.NoError(t, err)
		require.Equal(t, []int32{1001, 1002}, ids(page))
		require.True(t, more)

		page, _, err = f.Read(f.ctx, Selection{Model: models.KubernetesData, AfterID: pageRecords, WithoutPayload: true})
		require.NoError(t, err)
		require.Equal(t, all[pageRecords:], ids(page))
		page, _, err = f.Read(f.ctx, Selection{Model: models.KubernetesData, Query: where("data__contains", "x"), WithoutPayload: true})
		require.NoError(t, err)
		require.EqualValues(t, pageRecords+1, page[0].GetId())
		require.False(t, models.Get(page[0], "data").IsSet())

		require.NoError(t, f.AddBacklinks(f.ctx, []models.Record{domain}))
		require.Equal(t, all, domain.(*xospb.TrustDomain).KubernetesConfigmapsIds)
	})
}

func TestAClusterReadsMixedModelsAcrossChunks(t *testing.T) {
	onBoth(t, func(t *testing.T, f *fixture) {
		domain := f.domain("demo")
		f.fill(domain, 3*chunkKeys+10, nil)
		for _, m := range []*models.Model{models.KubernetesData, models.KubernetesConfigMap, models.KubernetesSecret} {
			seen, _, err := f.Read(f.ctx, Selection{Model: m, Cluster: models.Get(domain, "owner").Int()})
			require.NoError(t, err)
			require.Greater(t, len(seen), chunkKeys)
			require.Equal(t, ids(f.list(m, nil)), ids(seen), m.Name)
		}
	})
}

// The cost of a poll or a lookup stays flat only while the database answers it from the index that was made for it.
func TestLookupsUseTheirIndexes(t *testing.T) {
	onBoth(t, func(t *testing.T, f *fixture) {
		f.fill(f.domain("demo"), 100, values{"enacted": models.Number(2_000_000_000)})
		for query, index := range map[string]string{
			selectDirty: "records_pending", selectDeleted: "records_pending", selectByName: "records_by_name", selectByModel: "records_by_model",
		} {
			query = strings.NewReplacer("$1", "'KubernetesSecret'", "$2", "0", "$3", "'a'").Replace(query)
			var plan, line string
			explain, into := "EXPLAIN ", columns{&line}
			if !IsPostgres(f.options.Database) {
				explain, into = "EXPLAIN QUERY PLAN ", columns{new(int), new(int), new(int), &line}
			}
			require.NoError(t, f.reads.each(f.ctx, explain+query, nil, into, func() error {
				plan += line
				return nil
			}))
			require.Contains(t, plan, index, query)
			require.NotRegexp(t, "TEMP B-TREE|Sort", plan, query)
		}
	})
}

// FuzzQuery holds the indexed search against a plain scan.
func FuzzQuery(fuzz *testing.F) {
	f := open(fuzz, Options{Database: newSQLite(fuzz)})
	domain := f.domain("demo")
	f.fill(domain, 4, values{"data": text("{}")})
	f.do(removal(f.do(enact(f.configMap(domain, "gone")))))
	f.do(enact(f.configMap(domain, "clean")))
	all := f.list(models.KubernetesData, nil)
	for _, query := range []*xospb.Query{
		dirtyQuery, deletedQuery, where("name", "record-1"), where("trust_domain", "1"), where("id", "2"), where("trust_domain__owner__name__iregex", "^(d|e)+"),
		where("updated__lte", "2030-01-01"),
	} {
		seed, err := proto.Marshal(query)
		require.NoError(fuzz, err)
		fuzz.Add(seed)
	}
	fuzz.Fuzz(func(t *testing.T, data []byte) {
		selection := Selection{Model: models.KubernetesData, Query: &xospb.Query{}}
		if proto.Unmarshal(data, selection.Query) != nil {
			return
		}
		found, _, err := f.Read(t.Context(), selection)
		if err != nil {
			require.Contains(t, []codes.Code{codes.InvalidArgument, codes.PermissionDenied}, status.Code(err), err)
			return
		}
		search, err := f.newSearch(selection)
		require.NoError(t, err)
		var want []int32
		for _, r := range all {
			matches, err := search.matches(t.Context(), &row{model: models.KubernetesData, record: r})
			if require.NoError(t, err); matches {
				want = append(want, r.GetId())
			}
		}
		require.Equal(t, want, ids(found))
	})
}

func TestContainsFindsEncryptedRecordsToo(t *testing.T) {
	onBoth(t, func(t *testing.T, f *fixture) {
		f.options.KeyFile = keyFile(t, strings.Repeat("k", 44))
		f.reopen()
		domain := f.domain("demo")
		for _, m := range []*models.Model{models.KubernetesSecret, models.KubernetesConfigMap} {
			for _, name := range []string{"a-needle", "hay"} {
				f.create(m, values{"name": text(name), "trust_domain_id": idOf(domain)})
			}
		}
		require.Len(t, f.list(models.KubernetesData, where("name__contains", "needle")), 2)
	})
}
