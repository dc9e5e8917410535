package main

import (
	"context"

	"github.com/xosync/xosync/models"
	"github.com/xosync/xosync/pkg/coreclient"
)

// usualOptions are the cluster's. The workload's own mass deletes are held just long enough for a kill to hit the hold.
const usualOptions = `{"delete_hold_seconds": 2}`

// setOptions writes the cluster's options as a synchronizer, from whom xoscore takes even those that cannot be read.
func (e *editor) setOptions(ctx context.Context, options string) error {
	service := models.New(models.KubernetesService, models.Values{"id": models.Number(1), models.OptionsField: models.Text(options)})
	return persist(ctx, func(bool) error {
		_, err := e.client.Do(ctx, coreclient.Op{Verb: coreclient.Update, Record: service, Fields: []string{models.OptionsField}, Synchronizer: true, Touch: true})
		return err
	})
}
