package daemon

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"

	"github.com/chanfleet/chanfleet/internal/home"
)

// chooseToken returns the bearer token: the flag's, the environment's, or the home's.
func chooseToken(h home.Home, flag string) (string, error) {
	if token := cmp.Or(strings.TrimSpace(flag), tokenIn("CHANFLEET_TOKEN"), tokenIn("QWEN_SERVER_TOKEN")); token != "" {
		return token, nil
	}
	token, err := homeToken(h)
	if err != nil {
		return "", fmt.Errorf("keep a token in %s: %w; or set CHANFLEET_TOKEN", h.Token(), err)
	}
	return token, nil
}

func tokenIn(variable string) string { return strings.TrimSpace(os.Getenv(variable)) }

// homeToken makes the token on first use. Daemons that start together get the same.
func homeToken(h home.Home) (string, error) {
	lock := flock.New(h.Token() + ".lock")
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer lock.Close()
	saved, err := os.ReadFile(h.Token())
	if token := strings.TrimSpace(string(saved)); token != "" || err != nil && !errors.Is(err, os.ErrNotExist) {
		return token, err
	}
	token := rand.Text()
	return token, renameio.WriteFile(h.Token(), []byte(token+"\n"), 0o600)
}
