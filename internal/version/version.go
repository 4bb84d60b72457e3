// Package version names this build.
package version

import "runtime/debug"

// stamp is for a build with no Git history: -ldflags='-X …/internal/version.stamp=v1.2.3'.
var stamp string

// String is the version that Go stamped from the tag or commit, or "(devel)".
func String() string {
	if stamp != "" {
		return stamp
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
