package pull

import (
	"context"
	"time"

	"go.uber.org/zap"

	"github.com/xosync/xosync/models"
	"github.com/xosync/xosync/proto/xospb"
)

// pollsPerRollCall keeps the cost low: the real core loads every instance of a service to list their ids.
const pollsPerRollCall = 3

// callRolls finds the pulled records that someone has deleted on the real core. Nothing holds those, so its reaper
// may purge one between two polls. xoscore's stream reports them.
func (s *Step) callRolls(ctx context.Context) {
	ticker := time.NewTicker(pollsPerRollCall * s.mirror.PollInterval())
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			if err := s.callRoll(ctx); err != nil {
				// The mirror reports a core that is away, and its resync makes up for a missed roll call.
				s.config.Log.Debug("cannot check for deleted pod records", zap.Error(err))
			}
		}
	}
}

// callRoll has the mirror read again each pulled record that its cluster no longer lists.
func (s *Step) callRoll(ctx context.Context) error {
	service := s.config.Service()
	if service == nil || !s.mirror.Current() || s.mirror.Features().Extras {
		return nil
	}
	absent := map[int32]bool{}
	for _, r := range s.mirror.All(models.KubernetesServiceInstance) {
		if !r.GetXosManaged() && !r.GetDeleted() && pointsTo(r, "owner", service) {
			absent[r.GetId()] = true
		}
	}
	if len(absent) == 0 {
		return nil
	}
	fresh, err := s.config.Client.Get(ctx, models.KubernetesService, service.GetId())
	if err != nil {
		return err
	}
	for _, id := range fresh.(*xospb.KubernetesService).GetServiceInstancesIds() {
		delete(absent, id)
	}
	for id := range absent {
		s.mirror.Want(models.KubernetesServiceInstance, id)
	}
	return nil
}
