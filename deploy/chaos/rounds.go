package main

import (
	"context"
	"errors"
	"slices"
	"time"
)

const (
	killsPerRound = 20
	// apiServerRounds is how many rounds share one restart of the API server, which costs as much as all their kills.
	apiServerRounds = 4
	actionsPerFault = 3
	// calmActions end each round. No restart follows them, which would make up for a change that xosync has missed.
	calmActions = 8
	// slipsPerRound follow that, each in its turn.
	slipsPerRound = 2
)

// survive is the mode "faults".
func (t *trial) survive(ctx context.Context) error {
	for round := 0; t.killed < t.kills; round++ {
		n := min(killsPerRound, t.kills-t.killed)
		faults := append(t.crashes(n), t.outages(n/3)...)
		if round%apiServerRounds == 1 {
			faults = append(faults, killAPIServer)
		}
		if err := t.round(ctx, faults); err != nil {
			return err
		}
		for i := range slipsPerRound {
			if err := t.slip(ctx, slips[(round*slipsPerRound+i)%len(slips)]); err != nil {
				return err
			}
		}
		t.progress("%d kills; %d records at rest after %s", t.killed, t.world.Size(), t.rests[len(t.rests)-1].Round(time.Second/10))
	}
	if err := t.perform(ctx, t.workload.Clear(t.world)); err != nil {
		return err
	}
	return t.rest(ctx)
}

// crashes returns n kills, and the crash that is special to the core.
func (t *trial) crashes(n int) []fault {
	faults := slices.Concat(slices.Repeat([]fault{killXoscore}, n/3), slices.Repeat([]fault{killXosync}, n-n/3))
	switch t.core {
	case postgres:
		faults = append(faults, crashPostgres)
	case legacy:
		faults = append(faults, forgetModels)
	}
	return faults
}

// outages returns n faults of the network.
func (t *trial) outages(n int) (faults []fault) {
	all := slices.Concat(cutConnections, loseReplies, delay)
	for range n {
		faults = append(faults, all[t.rand.IntN(len(all))])
	}
	return faults
}

// round edits through the faults, in any order, and then lets the system come to rest.
func (t *trial) round(ctx context.Context, faults []fault) error {
	t.rand.Shuffle(len(faults), func(i, j int) { faults[i], faults[j] = faults[j], faults[i] })
	for _, f := range faults {
		if err := t.editThrough(ctx, f); err != nil {
			return err
		}
	}
	t.rig.endDelays()
	if err := t.edit(ctx, calmActions); err != nil {
		return err
	}
	return t.rest(ctx)
}

func (t *trial) editThrough(ctx context.Context, f fault) error {
	lead, length := t.rand.IntN(maxLead), time.Duration(t.rand.Int64N(int64(maxFaultLength)))
	if t.tally["fault: "+f.name]++; f.kills {
		t.killed++
	}
	// The others hit xosync while it is still getting over the last fault.
	if t.rand.IntN(4) > 0 {
		t.rig.traffic.awaitLull()
	}
	struck, busy := make(chan error, 1), false
	go func() {
		busy = t.rig.traffic.aim(lead)
		t.rig.endDelays()
		t.journal.Printf("FAULT %s (%s)", f.name, length)
		err := f.strike(ctx, &t.rig, length)
		t.journal.Print("FAULT over")
		struck <- err
	}()
	err := t.edit(ctx, actionsPerFault)
	if err = errors.Join(err, <-struck); busy && f.kills {
		t.tally["kills in the middle of xosync's calls"]++
	}
	if err != nil || !f.losesCore {
		return err
	}
	_, err = t.checkCore(ctx)
	return err
}

func (t *trial) edit(ctx context.Context, actions int) error {
	for range actions {
		if err := t.perform(ctx, t.workload.Next(t.world)); err != nil {
			return err
		}
		if err := t.checkClaims(ctx); err != nil {
			return err
		}
	}
	return nil
}
