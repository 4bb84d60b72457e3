// Package npm checks the fakes against the vendors' own npm packages, and the webhook intake
// against GitHub's example deliveries. The tests need the build tag "vendorsdk", npm and Node 24.
package npm
