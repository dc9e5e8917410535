package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// xosyncProgram is the xosync that the tests run. `make test RACE=1` names one that has the race detector.
func xosyncProgram() string {
	return cmp.Or(os.Getenv("XOSYNC_RACING"), filepath.Join(shared.bin, "xosync"))
}

// raceReports is the folder in which every xosync writes the races that it finds. A file is
// written at once, whereas an exit status would be lost when a test kills the process.
type raceReports string

func newRaceReports() (raceReports, error) {
	dir, err := os.MkdirTemp("", "xosync-races-")
	return raceReports(dir), err
}

func (r raceReports) setting() string {
	return fmt.Sprintf("GORACE=atexit_sleep_ms=0 log_path='%s'", filepath.Join(string(r), "race"))
}

// collect returns the reports as an error, and removes the folder.
func (r raceReports) collect() error {
	files, err := os.ReadDir(string(r))
	for _, file := range files {
		report, readErr := os.ReadFile(filepath.Join(string(r), file.Name()))
		err = errors.Join(err, readErr, fmt.Errorf("xosync has a data race:\n%s", report))
	}
	return errors.Join(err, os.RemoveAll(string(r)))
}
