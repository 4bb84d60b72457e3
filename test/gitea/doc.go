// Package gitea tests the GitHub adapter and the webhook intake against a real Gitea on
// loopback. The tests need the build tag "gitea", and the gitea program on PATH.
package gitea
