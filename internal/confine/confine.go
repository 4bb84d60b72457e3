// Package confine decides which files an agent may touch without being asked:
// those that auto-edit covers, and those that it may send to a chat.
package confine

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chanfleet/chanfleet/internal/home"
)

// The reasons for a refusal. They name no path, so a chat may see them.
var (
	ErrOutside   = errors.New("it is outside the workspace")
	ErrProtected = errors.New("it may hold settings or secrets")
)

// protected names hold credentials, or configure what an agent may do.
var protected = []string{
	".git", ".chanfleet", ".qwen", ".claude", ".claude.json", ".codex", ".copilot", ".gemini", ".opencode",
	".mcp.json", "opencode.json", "opencode.jsonc",
	"*.env", ".env.*", ".envrc",
	".ssh", ".gnupg", ".aws", ".azure", ".kube", ".docker", ".password-store",
	".netrc", "_netrc", ".npmrc", ".pypirc", ".git-credentials", ".pgpass", ".my.cnf", ".htpasswd", ".s3cfg", ".boto", ".vault-token",
	"credentials.json", "credentials.toml", "credentials.tfrc.json", "application_default_credentials.json", "kubeconfig", "*.kubeconfig",
	"id_rsa", "id_dsa", "id_ecdsa", "id_ecdsa_sk", "id_ed25519", "id_ed25519_sk",
	"*.key", "*.p12", "*.pfx", "*.ppk", "*.jks", "*.keystore", "*.kdbx", "*.tfstate",
}

// PrivateKeyMarks are found in a private key, whatever its file is called.
func PrivateKeyMarks() []string {
	return []string{"PRIVATE KEY-----", "PRIVATE KEY BLOCK-----", "PRIVATE KEY ----", "PuTTY-User-Key-File-", "AGE-SECRET-KEY-1"}
}

// HoldsKey reports whether a text has one of the PrivateKeyMarks.
func HoldsKey(text string) bool {
	return slices.ContainsFunc(PrivateKeyMarks(), func(mark string) bool { return strings.Contains(text, mark) })
}

// Resolve returns the real location of path, which need not exist yet, if that
// is an ordinary file of the folder root. Root must be canonical.
func Resolve(h home.Home, root, path string) (string, error) {
	if !filepath.IsAbs(path) {
		// Not Join: it would cancel "link/.." before the link is followed.
		path = root + string(filepath.Separator) + path
	}
	resolved, err := follow(path)
	if err != nil {
		return "", ErrOutside
	}
	inner, ok := below(root, resolved)
	if !ok {
		return "", ErrOutside
	}
	named, _ := below(root, filepath.Clean(path))
	if isProtected(inner) || isProtected(named) {
		return "", ErrProtected
	}
	// These may be links to, or simply lie among, the ordinary files.
	for _, private := range []string{
		h.Dir, h.Qwen, h.Settings(), h.Secrets(),
		filepath.Join(root, ".env"),
		filepath.Join(root, ".chanfleet", "settings.json"),
		filepath.Join(root, ".qwen", "settings.json"),
	} {
		if private, err := filepath.EvalSymlinks(private); err == nil {
			if _, inside := below(private, resolved); inside {
				return "", ErrProtected
			}
		}
	}
	return resolved, nil
}

// follow resolves the links in the part of path that exists.
func follow(path string) (string, error) {
	resolved, err := filepath.EvalSymlinks(path)
	if !errors.Is(err, fs.ErrNotExist) {
		return resolved, err
	}
	dir, name := filepath.Split(strings.TrimRight(path, "/"))
	if _, statErr := os.Lstat(path); statErr == nil || name == ".." {
		return "", err // A dangling link, or a way back up, could lead anywhere.
	}
	dir, err = follow(dir)
	return filepath.Join(dir, name), err
}

func below(dir, path string) (string, bool) {
	inner, err := filepath.Rel(dir, path)
	if err != nil || !filepath.IsLocal(inner) {
		return "", false
	}
	return inner, true
}

// isProtected ignores case, as macOS does.
func isProtected(inner string) bool {
	return slices.ContainsFunc(strings.Split(strings.ToLower(inner), "/"), func(name string) bool {
		return slices.ContainsFunc(protected, func(pattern string) bool {
			matches, _ := filepath.Match(pattern, name) // The patterns are well formed.
			return matches
		})
	})
}

// Protected reports whether a path of the folder root may hold settings or secrets. The
// path is relative and clean, and need not exist any more.
func Protected(h home.Home, root, path string) bool {
	_, err := Resolve(h, root, path)
	return isProtected(path) || errors.Is(err, ErrProtected)
}
