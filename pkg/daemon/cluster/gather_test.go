package cluster

import (
	"bytes"
	"errors"
	"io"
	"net"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func write(t *testing.T, conn net.Conn, text string) {
	t.Helper()
	_, err := conn.Write([]byte(text))
	require.NoError(t, err)
}

func TestWritesThatMeetShareAPacket(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		near, far := net.Pipe()
		conn, packet := gathering(near), make([]byte, 100)
		write(t, conn, "first")
		synctest.Wait()
		write(t, conn, "head,")
		write(t, conn, "body")
		for _, want := range []string{"first", "head,body"} {
			n, err := far.Read(packet)
			require.NoError(t, err)
			assert.Equal(t, want, string(packet[:n]))
		}
	})
}

func TestAWriterWaitsForAPeerThatDoesNotRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const chunk, chunks = 1 << 10, 1 << 10
		near, far := net.Pipe()
		conn := gathering(near)
		var sent bytes.Buffer
		go func() {
			for i := range chunks {
				data := bytes.Repeat([]byte{byte(i)}, chunk)
				sent.Write(data)
				_, _ = conn.Write(data)
			}
		}()
		synctest.Wait()
		assert.LessOrEqual(t, sent.Len(), 2*mostPending+chunk)
		received := make([]byte, chunk*chunks)
		_, err := io.ReadFull(far, received)
		require.NoError(t, err)
		synctest.Wait()
		assert.True(t, bytes.Equal(sent.Bytes(), received), "the bytes or their order differ")
	})
}

type unwritable struct{ net.Conn }

var errUnwritable = errors.New("unwritable")

func (unwritable) Write([]byte) (int, error) { return 0, errUnwritable }

func TestAFailedWriteEndsTheWaitForItsAnswer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		near, _ := net.Pipe()
		conn := gathering(unwritable{near})
		write(t, conn, "lost")
		_, err := conn.Read(make([]byte, 1))
		require.ErrorIs(t, err, io.ErrClosedPipe)
		synctest.Wait()
		_, err = conn.Write([]byte("next"))
		assert.ErrorIs(t, err, errUnwritable)
	})
}
