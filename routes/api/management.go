package api

import "encoding/json"

// ChannelType describes the settings of one kind of channel.
type ChannelType struct {
	Type        string `json:"type"`
	DisplayName string `json:"displayName"`
	Manageable  bool   `json:"manageable"`
	Setup       string `json:"setup,omitempty"`
	// Login is true if `channel login` obtains the credentials.
	Login  bool        `json:"login,omitempty"`
	Fields List[Field] `json:"fields"`
}

// Field is one settings key.
type Field struct {
	Key           string        `json:"key"`
	Label         string        `json:"label"`
	Kind          string        `json:"kind"`
	Required      bool          `json:"required,omitempty"`
	EnvResolvable bool          `json:"envResolvable,omitempty"`
	Description   string        `json:"description,omitempty"`
	Options       []FieldOption `json:"options,omitempty"`
	Default       string        `json:"default,omitempty"`
	Multiline     bool          `json:"multiline,omitempty"`
	// Properties are the keys of a field of kind "object".
	Properties []Field `json:"properties,omitempty"`
	// Shared is true for a key that every type has.
	Shared bool `json:"shared,omitempty"`
}

// FieldOption is one value of a field of kind "enum".
type FieldOption struct {
	Value string `json:"value"`
	Label string `json:"label"`
}

// ConfiguredChannels lists the channels of all settings files.
type ConfiguredChannels struct {
	Channels List[ConfiguredChannel] `json:"channels"`
	// Warnings name doubtful keys, and the files that cannot be read.
	Warnings List[string] `json:"warnings"`
}

// ConfiguredChannel is a channel in a workspace that owns it. One that no workspace
// owns has only Name, Error and Runtime; one that runs on an entry that is gone has no File.
type ConfiguredChannel struct {
	Name         string `json:"name"`
	Type         string `json:"type,omitempty"`
	File         string `json:"file,omitempty"`
	Source       Source `json:"source,omitempty"`
	WorkspaceID  string `json:"workspaceId,omitempty"`
	WorkspaceCwd string `json:"workspaceCwd,omitempty"`
	// Pairing is true if the pairing routes serve the channel.
	Pairing         bool            `json:"pairing"`
	StartsWithServe bool            `json:"startsWithServe"`
	Runtime         InstanceRuntime `json:"runtime"`
	// AllowedUsers and Operators are let in whether or not they are paired.
	AllowedUsers []string `json:"allowedUsers,omitempty"`
	Operators    []string `json:"operators,omitempty"`
	// Error says why the channel cannot start on the settings as they are saved.
	Error string `json:"error,omitempty"`
}

// Source says whose a settings file is.
type Source string

// The sources. Qwen Code's files are never written.
const (
	SourceUser      Source = "user"
	SourceWorkspace Source = "workspace"
	SourceQwen      Source = "qwen"
)

// Instances are the channels in one of Chanfleet's settings files.
type Instances struct {
	// Revision changes with the file. An edit must name the current one.
	Revision  string              `json:"revision"`
	Instances map[string]Instance `json:"instances"`
}

// Instance is one channel's settings, less its secrets, and its state.
type Instance struct {
	Name            string                 `json:"name"`
	Config          json.RawMessage        `json:"config"`
	Secrets         map[string]SecretState `json:"secrets"`
	StartsWithServe bool                   `json:"startsWithServe"`
	Runtime         InstanceRuntime        `json:"runtime"`
}

// SecretState says whether a secret is set, and never what it is.
type SecretState struct {
	Present bool `json:"present"`
	// Source is "literal" or "environment".
	Source string `json:"source,omitempty"`
}

// InstanceState is what a configured channel is doing.
type InstanceState string

// The instance states.
const (
	InstanceStopped   InstanceState = "stopped"
	InstanceStarting  InstanceState = "starting"
	InstanceConnected InstanceState = "connected"
	InstanceError     InstanceState = "error"
)

// InstanceRuntime is a configured channel's state.
type InstanceRuntime struct {
	State     InstanceState `json:"state"`
	LastError string        `json:"lastError,omitempty"`
}

// Mutation answers every change to an instance.
type Mutation struct {
	Snapshot Instances `json:"snapshot"`
	Instance Instance  `json:"instance"`
}

// Upsert creates or replaces an instance. A secret that it does not name is kept.
type Upsert struct {
	ExpectedRevision string                  `json:"expectedRevision"`
	Config           json.RawMessage         `json:"config"`
	Secrets          map[string]SecretUpdate `json:"secrets,omitempty"`
	// StartsWithServe, if set, is saved in the same edit.
	StartsWithServe *bool `json:"startsWithServe,omitempty"`
	// Verify tries new credentials of a channel that does not run, too.
	Verify bool `json:"verify,omitempty"`
}

// SecretOperation is what an Upsert does to one secret.
type SecretOperation string

// The operations on a secret.
const (
	SecretPreserve SecretOperation = "preserve"
	SecretReplace  SecretOperation = "replace"
	SecretClear    SecretOperation = "clear"
)

// SecretUpdate has a Value only with SecretReplace.
type SecretUpdate struct {
	Operation SecretOperation `json:"operation"`
	Value     string          `json:"value,omitempty"`
}

// Removal deletes an instance.
type Removal struct {
	ExpectedRevision string `json:"expectedRevision"`
}

// Startup says whether an instance starts with the daemon.
type Startup struct {
	ExpectedRevision string `json:"expectedRevision"`
	Enabled          *bool  `json:"enabled"`
}

// PairingRequests lists who waits to be let in.
type PairingRequests struct {
	Requests List[PairingRequest] `json:"requests"`
}

// PairingRequest is a sender's wish to be let in, or to have a group let in.
type PairingRequest struct {
	SenderID   string         `json:"senderId"`
	SenderName string         `json:"senderName"`
	Subject    PairingSubject `json:"subject"`
	Code       string         `json:"code"`
	// CreatedAt is in milliseconds since the epoch.
	CreatedAt int64 `json:"createdAt"`
}

// The types of a PairingSubject.
const (
	SubjectUser  = "user"
	SubjectGroup = "group"
)

// PairingSubject is who an approval would let in.
type PairingSubject struct {
	Type string `json:"type"`
	ID   string `json:"id"`
	Name string `json:"name"`
}

// PairingCode names the request to approve.
type PairingCode struct {
	Code string `json:"code"`
}

// PairingApproved answers a PairingCode.
type PairingApproved struct {
	Approved PairingRequest `json:"approved"`
	PairingRequests
}

// PairingApprovals lists who was let in by pairing.
type PairingApprovals struct {
	SenderIDs List[string] `json:"senderIds"`
	GroupIDs  List[string] `json:"groupIds"`
	// Names are by ID, as they were at the approval.
	Names map[string]string `json:"names,omitempty"`
}

// PairingRevocation names one sender or one group.
type PairingRevocation struct {
	SenderID string `json:"senderId,omitempty"`
	GroupID  string `json:"groupId,omitempty"`
}

// PairingRevoked answers a PairingRevocation.
type PairingRevoked struct {
	Revoked string `json:"revoked"`
	PairingApprovals
}
