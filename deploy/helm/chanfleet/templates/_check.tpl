{{/* Refuses values that would install, and then go wrong. */}}
{{- define "chanfleet.check" -}}
{{- range $key := list "channels" "serve" "trustedFolders" -}}
  {{- if hasKey $.Values.settings $key -}}
    {{- fail (printf "settings.%s is made from the workspaces: take it out" $key) -}}
  {{- end -}}
{{- end -}}
{{- $pods := include "chanfleet.pods" . | fromJson -}}
{{- range $pod, $_ := .Values.pods -}}
  {{- if not (hasKey $pods $pod) -}}
    {{- fail (printf "pods.%s has no workspace: correct its name, or take it out" $pod) -}}
  {{- end -}}
{{- end -}}
{{- include "chanfleet.noSecrets" (list "settings" .Values.settings) -}}
{{- $names := dict -}}
{{- $bots := dict -}}
{{- range $workspace, $w := .Values.workspaces -}}
  {{- range $name, $channel := $w.channels -}}
    {{- $here := printf "workspaces.%s.channels.%s" $workspace $name -}}
    {{- if hasKey $names $name -}}
      {{- fail (printf "%s and %s have one name: list a bot once, and give each its own name" (get $names $name) $here) -}}
    {{- end -}}
    {{- $_ := set $names $name $here -}}
    {{- if hasKey $channel "cwd" -}}
      {{- fail (printf "%s.cwd is its workspace's folder: take it out" $here) -}}
    {{- end -}}
    {{- include "chanfleet.noSecrets" (list $here $channel) -}}
    {{- /* Any one of these keys tells a bot from the others of its platform. */ -}}
    {{- range regexFindAll `(?i)"((bot_?|app_?)?token|(client|app|bot)Id|appKey)":("[^"]+"|\d+)` (toJson (omit $channel "agent")) -1 -}}
      {{- $bot := printf "%s %s" $channel.type (regexReplaceAll `^"\w+":|["{}]` . "") -}}
      {{- if and (hasKey $bots $bot) (ne (get $bots $bot) $here) -}}
        {{- fail (printf "%s and %s are the same bot, and would take each other's messages: list it once, or give each its own %s" (get $bots $bot) $here (regexFind `\w+` .)) -}}
      {{- end -}}
      {{- $_ := set $bots $bot $here -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- end -}}

{{/* Takes a place in the values, and what stands there. */}}
{{- define "chanfleet.noSecrets" -}}
{{- range regexFindAll `(?i)"\w*(token|secret|(encrypt|api)_?key)":"[^$"]` (toJson (last .)) 1 -}}
  {{- fail (printf "%s in %s would put a secret into a ConfigMap: write $VARIABLE, and set that in the Secret's secrets.env" (regexFind `\w+` .) (first $)) -}}
{{- end -}}
{{- end -}}
