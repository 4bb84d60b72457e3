package gitlab

import (
	"strconv"
	"strings"
)

// templates holds, by the action of a to-do item, what is added to its prompt. If
// there are any, only their actions start a turn; otherwise mentions do.
type templates map[string]string

func (all templates) find(action string) (template string, wanted bool) {
	if len(all) == 0 {
		return "", action == mentioned || action == directlyAddressed
	}
	if template, wanted = all[action]; !wanted && action == directlyAddressed {
		template, wanted = all[mentioned]
	}
	return template, wanted
}

// fill replaces variables in one pass, so that a value is never read as a template.
func fill(template string, t todo, web string) string {
	return strings.NewReplacer(
		"%%", "%",
		"%project%", t.Project.Path,
		"%project_url%", web+"/"+t.Project.Path,
		"%author%", t.Author.Username,
		"%target_type%", t.TargetType,
		"%iid%", strconv.FormatInt(t.Target.IID, 10),
		"%title%", t.Target.Title,
		"%description%", t.Target.Description,
		"%todo_id%", strconv.FormatInt(t.ID, 10),
	).Replace(template)
}
