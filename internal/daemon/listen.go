package daemon

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"syscall"
)

// listen binds the port, and returns the URL by which this machine reaches it.
func listen(o Options) (net.Listener, string, error) {
	var secure *tls.Config
	if o.TLSCert != "" {
		pair, err := tls.LoadX509KeyPair(o.TLSCert, o.TLSKey)
		if err != nil {
			return nil, "", fmt.Errorf("--tls-cert and --tls-key must be a PEM certificate and its key: %w", err)
		}
		secure = &tls.Config{Certificates: []tls.Certificate{pair}, NextProtos: []string{"h2", "http/1.1"}}
	}
	host := strings.Trim(o.Hostname, "[]")
	listener, err := net.Listen("tcp", net.JoinHostPort(host, strconv.Itoa(o.Port)))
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
