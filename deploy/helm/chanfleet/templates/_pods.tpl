{{/* The workspaces by their pod's name, as JSON. */}}
{{- define "chanfleet.pods" -}}
{{- $pods := dict -}}
{{- range $name, $workspace := .Values.workspaces -}}
  {{- $pod := $workspace.pod | default $name -}}
  {{- $_ := set $pods $pod (set (get $pods $pod | default dict) $name $workspace) -}}
{{- end -}}
{{- toJson $pods -}}
{{- end -}}

{{/*
One pod's settings.json. The channels are in serve.channels and not in the arguments, so
that a platform's outage does not keep the pod from starting.
*/}}
{{- define "chanfleet.settings" -}}
{{- $channels := dict -}}
{{- $folders := list -}}
{{- range $workspace, $w := .workspaces -}}
  {{- $folder := printf "/data/%s" $workspace -}}
  {{- $folders = append $folders $folder -}}
  {{- range $name, $channel := $w.channels -}}
    {{- $_ := set $channels $name (set (deepCopy $channel) "cwd" $folder) -}}
  {{- end -}}
{{- end -}}
{{- $own := dict "channels" $channels "trustedFolders" $folders "serve" (dict "channels" (keys $channels | sortAlpha)) -}}
{{- toPrettyJson (merge $own .shared) -}}
{{- end -}}

{{- define "chanfleet.confined" -}}
allowPrivilegeEscalation: false
readOnlyRootFilesystem: true
capabilities:
  drop: [ALL]
{{- end -}}
