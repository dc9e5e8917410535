package cli

import (
	"context"

	"github.com/xosync/xosync/models"
)

// servedModels returns the models of the core, with those of other services. Without a password no core has been set
// up, so it asks none and returns our own.
func (a *app) servedModels(ctx context.Context) (*models.Schema, error) {
	if config, err := a.config(); err != nil || config.Password == "" {
		return nil, err
	}
	core, err := a.client()
	if err != nil {
		return nil, err
	}
	return core.Models(ctx)
}
