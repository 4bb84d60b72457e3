package routes

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"

	"github.com/chanfleet/chanfleet/internal/redact"
	"github.com/chanfleet/chanfleet/manager"
	"github.com/chanfleet/chanfleet/routes/api"
	"github.com/chanfleet/chanfleet/routes/internal/sse"
)

// maxMessage bounds an error's text, which may quote the request.
const maxMessage = 4000

// handler writes a success, or writes nothing and returns why.
type handler func(http.ResponseWriter, *http.Request) error

func reply(w http.ResponseWriter, status int, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return fmt.Errorf("encode the reply: %w", err)
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	_, _ = sse.WithWriteDeadline(w).Write(append(data, '\n')) // A client that has left or stalled needs no answer.
	return nil
}

func noContent(w http.ResponseWriter, err error) error {
	if err == nil {
		w.WriteHeader(http.StatusNoContent)
	}
	return err
}

// refuser turns errors into responses. Nothing else writes one.
type refuser struct {
	secrets *redact.Set
	log     *slog.Logger
}

func (f refuser) serve(h handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if err := h(w, r); err != nil {
			f.refuse(w, r, err)
		}
	}
}

func (f refuser) refuse(w http.ResponseWriter, r *http.Request, err error) {
	refusal := *api.Errorf(api.CodeInternal, "%v; try again, and see the daemon's log if it goes on", err)
	if known, ok := errors.AsType[*api.Error](fromManager(err)); ok {
		refusal = *known
	} else if !errors.Is(err, context.Canceled) {
		f.log.Error("request failed", "method", r.Method, "path", f.clean(r.URL.Path), "error", f.clean(err.Error()))
	}
	refusal.Message, refusal.RollbackError = f.clean(refusal.Message), f.clean(refusal.RollbackError)
	refusal.StartupFailures = slices.Clone(refusal.StartupFailures)
	for i, failure := range refusal.StartupFailures {
		refusal.StartupFailures[i].Message = f.clean(failure.Message)
	}
	status := statusOf(&refusal)
	switch status {
	case http.StatusUnauthorized:
		w.Header().Set("WWW-Authenticate", "Bearer")
	case http.StatusServiceUnavailable:
		w.Header().Set("Retry-After", "5")
	}
	if reply(w, status, refusal) != nil {
		w.WriteHeader(status)
	}
}

func (f refuser) clean(text string) string { return f.secrets.Bounded(text, maxMessage) }

func statusOf(refusal *api.Error) int {
	switch refusal.Code {
	case api.CodeInvalidRequest, api.CodeInvalidClientID, api.CodeWorkspaceMismatch,
		api.CodeInvalidSelection, api.CodeChannelWorkspaceMismatch, api.CodeAmbiguousWorkspace,
		api.CodeWebhookInvalidTask, api.CodeDeliveryInvalid, api.CodeInvalidFreshness,
		api.CodeInvalidInstanceName, api.CodeInvalidManagement, api.CodeSettingsUnmanageable,
		api.CodeSettingsInvalidSecret, api.CodeSettingsInvalidConfig, api.CodeInvalidOption:
		return http.StatusBadRequest
	case api.CodeUntrustedWorkspace, api.CodeForbiddenOrigin:
		return http.StatusForbidden
	case api.CodeInstanceNotFound, api.CodePairingRequestNotFound, api.CodePairingApprovalNotFound,
		api.CodeReplyNotFound, api.CodeTurnNotFound, api.CodeSessionNotFound, api.CodePermissionNotFound:
		return http.StatusNotFound
	case api.CodeWorkerNotEnabled, api.CodeServiceConflict, api.CodeWorkspaceLimit, api.CodeWebhookTargetUnavailable,
		api.CodeSettingsConflict, api.CodeOwnerMismatch, api.CodePairingNotEnabled, api.CodeSessionConflict, api.CodeRestartRefused:
		return http.StatusConflict
	case api.CodeBodyTooLarge:
		return http.StatusRequestEntityTooLarge
	case api.CodeStartFailed, api.CodeDeliveryFailed, api.CodeDeliveryRejected, api.CodeAgentFailed:
		return http.StatusBadGateway
	case api.CodeDraining, api.CodeWorkerUnavailable, api.CodeTooManyStreams, api.CodeWebhookQueueFull,
		api.CodeDeliveryQueueFull, api.CodeSessionLimit, api.CodePromptQueueFull:
		return http.StatusServiceUnavailable
	case api.CodeWebhookTimeout, api.CodeDeliveryTimeout:
		return http.StatusGatewayTimeout
	}
	if refusal.Status != 0 {
		return refusal.Status
	}
	return http.StatusInternalServerError
}

// fromManager gives the manager's refusals their codes. Any other error stays as it is.
func fromManager(err error) error {
	e, ok := errors.AsType[*manager.Error](err)
	if !ok {
		return err
	}
	code := map[manager.Reason]api.Code{
		manager.AmbiguousWorkspace:       api.CodeAmbiguousWorkspace,
		manager.ChannelWorkspaceMismatch: api.CodeChannelWorkspaceMismatch,
		manager.Draining:                 api.CodeDraining,
		manager.InvalidSelection:         api.CodeInvalidSelection,
		manager.OwnerMismatch:            api.CodeOwnerMismatch,
		manager.ServiceConflict:          api.CodeServiceConflict,
		manager.StartFailed:              api.CodeStartFailed,
		manager.StopFailed:               api.CodeStopFailed,
		manager.UntrustedWorkspace:       api.CodeUntrustedWorkspace,
		manager.WorkerNotEnabled:         api.CodeWorkerNotEnabled,
		manager.WorkerUnavailable:        api.CodeWorkerUnavailable,
		manager.WorkspaceLimit:           api.CodeWorkspaceLimit,
	}[e.Reason]
	return &api.Error{
		Code: code, Message: e.Message, Owner: string(e.Holder.Owner), PID: e.Holder.PID, State: e.State,
		RolledBack: e.RolledBack, RollbackError: e.RollbackError,
		StartupFailures: e.StartupFailures, StartupFailuresTruncated: e.StartupFailuresTruncated,
	}
}

// replyWith takes a call's results, and replies with the value unless the call failed.
func replyWith(w http.ResponseWriter) func(value any, err error) error {
	return func(value any, err error) error {
		if err != nil {
			return err
		}
		return reply(w, http.StatusOK, value)
	}
}
