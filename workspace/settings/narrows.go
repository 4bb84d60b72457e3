package settings

import (
	"cmp"
	"slices"
	"strings"

	"github.com/chanfleet/chanfleet/internal/catalog"
	"github.com/chanfleet/chanfleet/internal/config"
)

// Narrows reports whether the edit from before to after lets nobody do more than
// before, and changes nothing else that counts. Earlier holds the files of lower
// precedence, whose entries a removal would uncover. In doubt it says no.
func Narrows(before, after *File, earlier []*File) bool {
	if before.Err != nil || after.Err != nil {
		return false
	}
	for _, field := range catalog.TopLevel() {
		if !before.root.get(field.Key).equal(after.root.get(field.Key)) {
			return false
		}
	}
	for _, entry := range after.root.get("channels").members() {
		if !entryNarrows(before.root.get("channels", entry.key), entry) {
			return false
		}
	}
	for _, entry := range before.root.get("channels").members() {
		if !after.Defines(entry.key) && slices.ContainsFunc(earlier, func(f *File) bool { return f.Err != nil || f.Defines(entry.key) }) {
			return false
		}
	}
	return true
}

func entryNarrows(before, after *node) bool {
	if before == nil || before.kind != object || after.kind != object {
		return false
	}
	typeName := before.get("type").string()
	if hasReference(typeName) {
		return before.equal(after) // Its defaults cannot be told.
	}
	typ, _ := catalog.Find(typeName)
	groupPolicy := config.Policy(after.get("groupPolicy").string())
	for _, field := range typ.Keys() {
		if !field.Access && field.Key != "workspaces" {
			continue
		}
		was, is := before.get(field.Key), after.get(field.Key)
		if !was.equal(is) && !keyNarrows(field, was, is, groupPolicy) {
			return false
		}
		before, after = before.with([]string{field.Key}, nil), after.with([]string{field.Key}, nil)
	}
	return before.equal(after)
}

func keyNarrows(field catalog.Field, was, is *node, groupPolicy config.Policy) bool {
	switch field.Key {
	case "allowedUsers", "operators", "workspaces":
		return subset(is, was)
	case "deniedUsers":
		return subset(was, is)
	case "groups":
		return groupsNarrow(was, is, groupPolicy)
	}
	// A policy's values are declared from the strictest to the widest.
	from, to := cmp.Or(was.string(), field.Default), cmp.Or(is.string(), field.Default)
	if from == string(config.ApprovalAuto) && to == string(config.ApprovalAutoEdit) {
		return false // The agent's own judgement may have been the stricter.
	}
	rank := slices.Index(field.Values, to)
	return rank >= 0 && rank <= slices.Index(field.Values, from)
}

func subset(part, whole *node) bool {
	if part != nil && part.kind != array || whole != nil && whole.kind != array {
		return false
	}
	ids := map[string]bool{}
	for _, id := range whole.strings() {
		ids[id] = true
	}
	return !slices.ContainsFunc(part.strings(), func(id string) bool { return !ids[id] })
}

func groupsNarrow(was, is *node, policy config.Policy) bool {
	if is != nil && is.kind != object {
		return false
	}
	mention := []string{"requireMention"}
	for _, group := range is.members() {
		old := was.get(group.key)
		if old != nil && group.get(mention...).bool() {
			old, group = old.with(mention, nil), group.with(mention, nil)
		}
		if !old.equal(group) {
			return false
		}
	}
	// Removing an entry narrows only where the entry is what admits the group.
	// Elsewhere it would hand the group over to other settings.
	return !slices.ContainsFunc(was.members(), func(group *node) bool {
		admits := (policy == config.Allowlist || policy == config.Disabled) && group.key != "*" && !strings.Contains(group.key, "/")
		return is.get(group.key) == nil && !admits
	})
}
