// Package install runs Chanfleet in the ways that docs/install.md describes. The
// tests that build it anew have the tag "install"; `make test-install` runs them.
package install
