package render

import "github.com/xosync/xosync/models"

// ObjectState returns an object's state in its colour.
func (s Screen) ObjectState(state models.ObjectState) string {
	colors := map[models.ObjectState]string{models.ObjectReady: green, models.ObjectFailed: red, models.ObjectWaiting: yellow}
	return s.paint(colors[state], Line(string(state)))
}
