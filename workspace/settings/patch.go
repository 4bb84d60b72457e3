package settings

import (
	"bytes"
	"encoding/json"
	"slices"

	"github.com/tailscale/hujson"
)

// Edit is a change to a file, as the difference between two of its versions.
type Edit struct {
	from, to *node
	// exact, if set, has two texts: the second replaces the first, byte for byte.
	exact *[2]Source
	// Secrets are new variables that the change refers to. They must be stored first.
	Secrets map[string]string
}

func (f *File) edit(value *node, path ...string) Edit {
	return Edit{from: f.root, to: f.root.with(path, value)}
}

// Apply makes the change in source, which may differ from the file that it was
// worked out on. Every other value, and every comment, stays. The result is UTF-8.
func (e Edit) Apply(source Source) (Source, error) {
	if e.exact != nil && source.Same(e.exact[0]) {
		return e.exact[1], nil
	}
	if e.from.equal(e.to) {
		return source, nil
	}
	root, text, err := syntax(source)
	if err != nil {
		return source, err
	}
	patcher{step: indentStep(text)}.patch(&root, e.from, e.to, "")
	edited := source.holding(root)
	if len(edited.Data) > MaxSize {
		return source, Problem{File: source.Path, Message: "would be larger than the limit of 1 MiB; shorten it"}
	}
	return edited, nil
}

// indentStep returns the indentation of the first indented key.
func indentStep(text []byte) string {
	for line := range bytes.Lines(text) {
		if rest := bytes.TrimLeft(line, " \t"); len(rest) < len(line) && bytes.HasPrefix(rest, []byte(`"`)) {
			return string(line[:len(line)-len(rest)])
		}
	}
	return "  "
}

// patcher changes a syntax tree. The library's own Patch would leave it to Format
// to lay out new values, and Format rewrites the whole file.
type patcher struct{ step string }

func (p patcher) patch(value *hujson.Value, from, to *node, indent string) {
	obj, isObject := value.Value.(*hujson.Object)
	list, isList := value.Value.(*hujson.Array)
	switch {
	case isObject && to.kind == object:
		p.object(obj, from, to, indent)
	case isList && to.kind == array && !slices.ContainsFunc(to.kids, isContainer):
		p.list(list, to, indent)
	default:
		value.Value = p.render(to, indent)
	}
}

func isContainer(n *node) bool { return n.kind == object || n.kind == array }

func (p patcher) object(obj *hujson.Object, from, to *node, indent string) {
	for i, member := range slices.Backward(obj.Members) {
		if name := memberName(member); from.get(name) != nil && to.get(name) == nil {
			remove(obj, i)
		}
	}
	for _, kid := range to.kids {
		if kid.kind == null || kid.equal(from.get(kid.key)) {
			continue
		}
		if i := slices.IndexFunc(obj.Members, func(m hujson.ObjectMember) bool { return memberName(m) == kid.key }); i >= 0 {
			p.patch(&obj.Members[i].Value, from.get(kid.key), kid, indent+p.step)
			continue
		}
		p.add(obj, hujson.ObjectMember{
			Name:  hujson.Value{Value: hujson.String(kid.key)},
			Value: hujson.Value{BeforeExtra: hujson.Extra(" "), Value: p.render(kid, indent+p.step)},
		}, indent)
	}
}

// list keeps the items that stay, with their comments. It handles the list as an
// object whose members have no names.
func (p patcher) list(list *hujson.Array, to *node, indent string) {
	obj := &hujson.Object{AfterExtra: list.AfterExtra}
	for _, item := range list.Elements {
		obj.Members = append(obj.Members, hujson.ObjectMember{Name: hujson.Value{BeforeExtra: item.BeforeExtra}, Value: item})
	}
	kept := 0
	for kept < len(obj.Members) {
		if item, ok := obj.Members[kept].Value.Value.(hujson.Literal); ok && kept < len(to.kids) {
			if _, text := literal(item); text == to.kids[kept].text { // An ID is the same with quotes and without.
				kept++
				continue
			}
		}
		remove(obj, kept)
	}
	for _, item := range to.kids[kept:] {
		p.add(obj, hujson.ObjectMember{Value: hujson.Value{Value: p.render(item, indent)}}, indent)
	}
	list.Elements, list.AfterExtra = nil, obj.AfterExtra
	for _, member := range obj.Members {
		member.Value.BeforeExtra = member.Name.BeforeExtra
		list.Elements = append(list.Elements, member.Value)
	}
}

func (p patcher) render(n *node, indent string) hujson.ValueTrimmed {
	var text bytes.Buffer
	_ = json.Indent(&text, n.json(nil), indent, p.step) // A node is always valid JSON.
	value, _ := hujson.Parse(text.Bytes())
	return value.Value
}

// add appends a member, on a line of its own unless the object is written on one line.
func (p patcher) add(obj *hujson.Object, member hujson.ObjectMember, indent string) {
	if len(obj.Members) > 0 && !bytes.Contains(obj.AfterExtra, []byte("\n")) {
		member.Name.BeforeExtra = hujson.Extra(" ")
	} else {
		// A comment after the last member stays with it.
		member.Name.BeforeExtra = slices.Concat(bytes.TrimRight(obj.AfterExtra, " \t\n"), []byte("\n"+indent+p.step))
		obj.AfterExtra = hujson.Extra("\n" + indent)
	}
	if last := len(obj.Members) - 1; last >= 0 && obj.Members[last].Value.AfterExtra != nil {
		member.Value.AfterExtra = hujson.Extra{} // The file uses trailing commas.
	}
	obj.Members = append(obj.Members, member)
}

// remove drops a member together with the comment at the end of its line.
func remove(obj *hujson.Object, i int) {
	before, after := obj.Members[i].Name.BeforeExtra, &obj.AfterExtra
	if i+1 < len(obj.Members) {
		after = &obj.Members[i+1].Name.BeforeExtra
	} else if i > 0 && obj.Members[i].Value.AfterExtra != nil && obj.Members[i-1].Value.AfterExtra == nil {
		obj.Members[i-1].Value.AfterExtra = hujson.Extra{}
	}
	joined := slices.Concat(before, bytes.TrimLeft(*after, " "))
	if end, start := bytes.LastIndexByte(before, '\n'), bytes.IndexByte(*after, '\n'); end >= 0 && start >= 0 {
		if cut := slices.Concat(before[:end], (*after)[start:]); cut.IsValid() { // Not if a block comment spans the cut.
			joined = cut
		}
	}
	*after = joined
	obj.Members = slices.Delete(obj.Members, i, i+1)
}

// Rewrite returns a settings file with each string passed through change. Comments
// and layout stay.
func (s Source) Rewrite(change func(string) string) (Source, error) {
	if s.Blank() {
		return s, nil
	}
	root, _, err := syntax(s)
	if err != nil {
		return s, err
	}
	changed := false
	for value := range root.All() {
		if text, ok := value.Value.(hujson.Literal); ok && text.Kind() == '"' {
			if now := change(text.String()); now != text.String() {
				value.Value, changed = hujson.String(now), true
			}
		}
	}
	if !changed {
		return s, nil
	}
	return s.holding(root), nil
}

// holding returns the source with another tree, and its own kind of line end.
func (s Source) holding(root hujson.Value) Source {
	data := root.Pack()
	if bytes.Contains(s.Data, []byte("\r")) {
		data = bytes.ReplaceAll(data, []byte("\n"), []byte("\r\n"))
	}
	return Source{Path: s.Path, Data: data}
}
