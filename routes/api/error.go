package api

import (
	"errors"
	"fmt"
)

// Error is the body of every refusal.
type Error struct {
	Message string `json:"error"`
	Code    Code   `json:"code,omitempty"`
	// Status is the HTTP status that a client saw. A server derives it from Code.
	Status int `json:"-"`
	// Hint is the remedy, where Message is a fixed word.
	Hint string `json:"hint,omitempty"`

	// Owner ("serve" or "channel") and PID name the lease's holder.
	Owner string `json:"owner,omitempty"`
	PID   int    `json:"pid,omitempty"`

	// RolledBack is set when workers failed to start.
	RolledBack               *bool            `json:"rolledBack,omitempty"`
	RollbackError            string           `json:"rollbackError,omitempty"`
	StartupFailures          []StartupFailure `json:"startupFailures,omitempty"`
	StartupFailuresTruncated bool             `json:"startupFailuresTruncated,omitempty"`
	// State is the fleet after the failure and any rollback.
	State *State `json:"state,omitempty"`

	SessionID string `json:"sessionId,omitempty"`
}

// Errorf returns an Error whose message should name cause and remedy.
func Errorf(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

func (e *Error) Error() string {
	if e.Hint != "" {
		return e.Message + ": " + e.Hint
	}
	return e.Message
}

// CodeOf returns the code of the Error in err's chain, or "".
func CodeOf(err error) Code {
	if refusal, ok := errors.AsType[*Error](err); ok {
		return refusal.Code
	}
	return ""
}

// Code names a kind of refusal.
type Code string

// Codes of any route.
const (
	CodeInvalidRequest     Code = "invalid_request"
	CodeInvalidClientID    Code = "invalid_client_id"
	CodeWorkspaceMismatch  Code = "workspace_mismatch"
	CodeUntrustedWorkspace Code = "untrusted_workspace"
	CodeForbiddenOrigin    Code = "forbidden_origin"
	CodeBodyTooLarge       Code = "body_too_large"
	CodeTooManyStreams     Code = "too_many_streams"
	CodeDraining           Code = "daemon_draining"
	CodeRestartRefused     Code = "restart_refused"
	CodeInternal           Code = "internal_error"
)

// Codes of the control routes.
const (
	CodeInvalidSelection         Code = "invalid_channel_selection"
	CodeChannelWorkspaceMismatch Code = "channel_workspace_mismatch"
	CodeAmbiguousWorkspace       Code = "ambiguous_channel_workspace"
	CodeWorkerNotEnabled         Code = "channel_worker_not_enabled"
	CodeServiceConflict          Code = "channel_service_conflict"
	CodeWorkspaceLimit           Code = "channel_control_workspace_limit_reached"
	CodeStartFailed              Code = "channel_worker_start_failed"
	CodeStopFailed               Code = "channel_worker_stop_failed"
	CodeWorkerUnavailable        Code = "channel_worker_unavailable"
)

// Codes of webhooks and notifications.
const (
	CodeWebhookInvalidTask       Code = "channel_webhook_invalid_task"
	CodeWebhookTargetUnavailable Code = "channel_webhook_target_unavailable"
	CodeWebhookQueueFull         Code = "channel_webhook_queue_full"
	CodeWebhookTimeout           Code = "channel_webhook_enqueue_timeout"
	CodeWebhookFailed            Code = "channel_webhook_enqueue_failed"
	CodeDeliveryInvalid          Code = "channel_delivery_invalid"
	CodeDeliveryQueueFull        Code = "channel_delivery_queue_full"
	CodeDeliveryTimeout          Code = "channel_delivery_timeout"
	CodeDeliveryFailed           Code = "channel_delivery_failed"
	CodeDeliveryRejected         Code = "channel_delivery_rejected"
)

// Codes of channel management, pairing, contacts and the outbox.
const (
	CodeInvalidInstanceName     Code = "invalid_channel_instance_name"
	CodeInvalidManagement       Code = "invalid_channel_management_request"
	CodeSettingsUnmanageable    Code = "channel_settings_unmanageable"
	CodeSettingsInvalidSecret   Code = "channel_settings_invalid_secret"
	CodeSettingsInvalidConfig   Code = "channel_settings_invalid_config"
	CodeSettingsConflict        Code = "channel_settings_conflict"
	CodeInstanceNotFound        Code = "channel_instance_not_found"
	CodeOwnerMismatch           Code = "channel_runtime_owner_mismatch"
	CodePairingNotEnabled       Code = "channel_pairing_not_enabled"
	CodePairingRequestNotFound  Code = "channel_pairing_request_not_found"
	CodePairingApprovalNotFound Code = "channel_pairing_approval_not_found"
	CodeInvalidFreshness        Code = "invalid_freshness"
	CodeReplyNotFound           Code = "channel_reply_not_found"
	CodeTurnNotFound            Code = "channel_turn_not_found"
)

// Codes of the session routes.
const (
	CodeSessionNotFound    Code = "session_not_found"
	CodeSessionConflict    Code = "session_settings_conflict"
	CodeSessionLimit       Code = "session_limit_exceeded"
	CodePromptQueueFull    Code = "prompt_queue_full"
	CodePermissionNotFound Code = "permission_request_not_found"
	CodeInvalidOption      Code = "invalid_option_id"
	CodeAgentFailed        Code = "agent_failed"
)
