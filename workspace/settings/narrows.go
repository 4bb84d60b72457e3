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
		if !after.Defines(entry.key) && uncovers(earlier, entry.key) {
			return false
		}
	}
	return true
}

// uncovers reports whether removing a channel may put an earlier file's entry in force.
func uncovers(earlier []*File, name string) bool {
	return slices.ContainsFunc(earlier, func(f *File) bool { return f.Err != nil || f.Defines(name) })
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
	case "allowedUsers", "operators", "allowCommands", "workspaces":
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
	return len(itemsIn(part, whole, false)) == 0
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

// Narrow returns before with those changes of after that take access away, so that
// they hold while the rest of after waits. Earlier is as in Narrows.
func Narrow(before, after *File, earlier []*File) Source {
	if before.Err != nil || after.Err != nil {
		return before.Source
	}
	root := before.root
	for _, was := range before.root.get("channels").members() {
		if is := after.root.get("channels", was.key); is != nil {
			root = root.with([]string{"channels", was.key}, narrowEntry(was, is))
		} else if !uncovers(earlier, was.key) {
			root = root.with([]string{"channels", was.key}, nil)
		}
	}
	narrowed, err := Edit{from: before.root, to: root}.Apply(before.Source)
	if err != nil || !Narrows(before, Parse(narrowed, before.Origin), earlier) {
		return before.Source
	}
	return narrowed
}

func narrowEntry(was, is *node) *node {
	typ, _ := catalog.Find(was.get("type").string())
	for _, field := range typ.Keys() {
		old, value := was.get(field.Key), is.get(field.Key)
		switch field.Key {
		case "allowedUsers", "operators", "allowCommands", "workspaces":
			value = listOf(old, itemsIn(old, value, true))
		case "deniedUsers":
			value = listOf(old, slices.Concat(old.items(), itemsIn(value, old, false)))
		case "groups":
			value = narrowGroups(old, value, config.Policy(was.get("groupPolicy").string()))
		}
		if candidate := was.with([]string{field.Key}, value); entryNarrows(was, candidate) {
			was = candidate
		}
	}
	return was
}

// itemsIn returns the items of list that other has, or else those that it lacks.
func itemsIn(list, other *node, has bool) []*node {
	ids := map[string]bool{}
	for _, id := range other.strings() {
		ids[id] = true
	}
	return slices.DeleteFunc(slices.Clone(list.items()), func(item *node) bool { return ids[item.string()] != has })
}

// listOf returns old itself unless the items are more or fewer than its own.
func listOf(old *node, items []*node) *node {
	if len(items) == len(old.items()) {
		return old
	}
	return &node{kind: array, kids: items}
}

func narrowGroups(was, is *node, policy config.Policy) *node {
	for _, group := range was.members() {
		mention := []string{group.key, "requireMention"}
		candidate := was.with([]string{group.key}, nil)
		if is.get(group.key) != nil {
			candidate = was.with(mention, is.get(mention...))
		}
		if groupsNarrow(was, candidate, policy) {
			was = candidate
		}
	}
	return was
}
