package settings

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// StoreSecrets returns the dotenv file with the variables added.
func StoreSecrets(source Source, variables map[string]string) (Source, error) {
	if _, err := ParseEnv(source); err != nil || len(variables) == 0 {
		return source, err
	}
	text, _ := source.text() // It has just parsed.
	if len(text) > 0 && !bytes.HasSuffix(text, []byte("\n")) {
		text = append(text, '\n')
	}
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		line, ok := envLine(name, variables[name])
		if !ok {
			return source, fmt.Errorf("%w: it holds characters that %s cannot; set an environment variable and give $NAME instead", ErrSecret, source.Path)
		}
		text = append(text, line...)
	}
	if len(text) > MaxSize {
		return source, fmt.Errorf("%w: %s would be larger than the limit of 1 MiB", ErrSecret, source.Path)
	}
	return Source{Path: source.Path, Data: text}, nil
}

// envLine picks a quoting that reads back exactly. None does for every value.
func envLine(name, value string) (string, bool) {
	if strings.ContainsRune(value, 0) {
		return "", false
	}
	for _, written := range []string{strconv.Quote(value), "'" + value + "'", value} {
		line := name + "=" + written + "\n"
		if read, ok := parseEnv([]byte(line)); ok && read[name] == value && !strings.ContainsAny(written, "\r\n") {
			return line, true
		}
	}
	return "", false
}

// DropSecrets returns the dotenv file without the variables that an edit created,
// that before refers to, and that none of the remaining files does.
func DropSecrets(source, before Source, remaining []Source) Source {
	unused := storedIn(before)
	for _, file := range remaining {
		used := storedIn(file)
		unused = slices.DeleteFunc(unused, func(name string) bool { return slices.Contains(used, name) })
	}
	text, err := source.text()
	if err != nil || len(unused) == 0 {
		return source
	}
	lines := slices.DeleteFunc(slices.Collect(bytes.Lines(text)), func(line []byte) bool {
		name, _, _ := bytes.Cut(line, []byte("="))
		return slices.Contains(unused, string(name))
	})
	kept := bytes.Join(lines, nil)
	if len(kept) == 0 {
		kept = []byte("# Secrets that the settings refer to.\n") // An empty file looks half-written.
	}
	return Source{Path: source.Path, Data: kept}
}

func storedIn(source Source) []string {
	return slices.DeleteFunc(source.References(), func(name string) bool { return !strings.HasPrefix(name, storedPrefix) })
}
