package egress

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestLoopback(t *testing.T) {
	for target, want := range map[string]bool{
		"127.0.0.1:443": true, "127.96.3.4:443": true, "[::1]:443": true, "localhost:443": true,
		"10.96.0.1:443": false, "198.18.0.2:443": false, "0.0.0.0:443": false, "[::ffff:192.0.2.1]:443": false,
		"hook.example:443": false, "localhost.example:443": false, "127.0.0.1.example:443": false, "127.0.0.1": false, "": false,
	} {
		_, got := loopback(target)
		assert.Equal(t, want, got, target)
	}
}
