// Package browser tests the console in Chromium, against the real binaries. The
// tests need chromium on PATH and the build tag "browser": run `make browser`.
// If CHANFLEET_SCREENSHOTS names a folder, they save pictures of the page there.
package browser
