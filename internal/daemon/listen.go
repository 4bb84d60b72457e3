package daemon

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"syscall"

	"github.com/chanfleet/chanfleet/internal/restart"
)

// tlsConfig is nil for plain HTTP.
func tlsConfig(o Options) (*tls.Config, error) {
	if o.TLSCert == "" {
		return nil, nil
	}
	pair, err := tls.LoadX509KeyPair(o.TLSCert, o.TLSKey)
	if err != nil {
		return nil, fmt.Errorf("--tls-cert and --tls-key must be a PEM certificate and its key: %w", err)
	}
	return &tls.Config{Certificates: []tls.Certificate{pair}, NextProtos: []string{"h2", "http/1.1"}}, nil
}

// listen binds the port, and returns the URL by which this machine reaches it.
func listen(o Options, process *restart.Process) (net.Listener, string, error) {
	secure, err := tlsConfig(o)
	if err != nil {
		return nil, "", err
	}
	host := strings.Trim(o.Hostname, "[]")
	listener, err := process.Listen(net.JoinHostPort(host, strconv.Itoa(o.Port)))
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, "", fmt.Errorf("port %d is in use, perhaps by another serve: see `channel status`, or choose another --port", o.Port)
	} else if err != nil {
		return nil, "", fmt.Errorf("%w: check --hostname and --port", err)
	}
	if net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	if secure != nil {
		return tls.NewListener(listener, secure), "https://" + net.JoinHostPort(host, port), nil
	}
	return listener, "http://" + net.JoinHostPort(host, port), nil
}

func isLoopback(address net.Addr) bool {
	tcp, ok := address.(*net.TCPAddr)
	return ok && tcp.IP.IsLoopback()
}
