// Package version names this build.
package version

import "runtime/debug"

// String is the version that Go stamped from the tag or commit, or "(devel)".
func String() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
