package dingtalk

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/chanfleet/chanfleet/worker/adapter/wire"
	"github.com/chanfleet/chanfleet/worker/chat"
)

const (
	// cardTemplate is DingTalk's public template of Markdown above a row of buttons.
	cardTemplate = "1366a1eb-bc54-4859-ac88-517c56a9acb1.schema"
	// cardsRest is how long no card is tried after the app was forbidden one.
	cardsRest = 10 * time.Minute
)

var errCardsRest = &chat.Error{Fault: chat.Refused, Err: errors.New("the app may not send cards")}

// cards shows buttons and previews. A press names its card but not a chat that can
// be answered, so each card's target is kept in the state.
type cards struct {
	api   *api
	state chat.State
	log   *slog.Logger
	// restUntil is in Unix seconds.
	restUntil atomic.Int64
}

type card struct {
	ID   chat.MessageID `json:"outTrackId"`
	Data struct {
		Params map[string]string `json:"cardParamMap"`
	} `json:"cardData"`
}

type cardDelivery struct {
	card
	Template string `json:"cardTemplateId"`
	Callback string `json:"callbackType"`
	Space    string `json:"openSpaceId"`

	GroupSpace   *cardSpace        `json:"imGroupOpenSpaceModel,omitempty"`
	GroupDeliver map[string]string `json:"imGroupOpenDeliverModel,omitempty"`
	RobotSpace   *cardSpace        `json:"imRobotOpenSpaceModel,omitempty"`
	RobotDeliver map[string]string `json:"imRobotOpenDeliverModel,omitempty"`
}

type cardSpace struct {
	// Forward stays false: a press on a copy would count for the first chat.
	Forward bool `json:"supportForward"`
}

func newCard(id chat.MessageID, part chat.Part) card {
	type button struct {
		Label   string `json:"text"`
		ID      string `json:"id"`
		Color   string `json:"color"`
		Request bool   `json:"request"`
	}
	buttons := make([]button, len(part.Buttons))
	for i, b := range part.Buttons {
		buttons[i] = button{Label: b.Label, ID: b.Command, Color: "blue", Request: true}
	}
	c := card{ID: id}
	c.Data.Params = map[string]string{
		"markdown": part.Text, "tips": "", "sys_full_json_obj": nested(map[string][]button{"msgButtons": buttons}),
	}
	return c
}

func cardKey(id chat.MessageID) string { return "card:" + string(id) }

// post shows a part as a new card.
func (c *cards) post(ctx context.Context, to chat.Target, part chat.Part) (chat.MessageID, error) {
	if time.Now().Unix() < c.restUntil.Load() {
		return "", errCardsRest
	}
	id := chat.MessageID(cmp.Or(part.Key, rand.Text()))
	if err := c.state.Put(ctx, cardKey(id), wire.Encode(to)); err != nil {
		return "", fmt.Errorf("store a card's chat: %w", err)
	}
	if err := c.deliver(ctx, to, newCard(id, part)); err != nil {
		if forbidden(err) {
			c.restUntil.Store(time.Now().Add(cardsRest).Unix())
		}
		c.log.Warn("a card was not shown; buttons and progress need the app permission Card.Instance.Write", "error", err)
		return "", err
	}
	return id, nil
}

func (c *cards) deliver(ctx context.Context, to chat.Target, content card) error {
	body := cardDelivery{card: content, Template: cardTemplate, Callback: "STREAM"}
	if to.Group {
		body.Space, body.GroupSpace = "dtv1.card//IM_GROUP."+string(to.Chat), &cardSpace{}
		body.GroupDeliver = map[string]string{"robotCode": c.api.clientID}
	} else {
		body.Space, body.RobotSpace = "dtv1.card//IM_ROBOT."+string(to.Chat), &cardSpace{}
		body.RobotDeliver = map[string]string{"robotCode": c.api.clientID, "spaceType": "IM_ROBOT"}
	}
	var answer struct {
		Result struct {
			Deliveries []struct {
				Success bool   `json:"success"`
				Why     string `json:"errorMsg"`
			} `json:"deliverResults"`
		} `json:"result"`
	}
	if err := c.api.call(ctx, http.MethodPost, "/v1.0/card/instances/createAndDeliver", body, &answer); err != nil {
		return err
	}
	if all := answer.Result.Deliveries; len(all) > 0 && !all[0].Success {
		return &chat.Error{Fault: chat.Refused, Err: fmt.Errorf("the card was not delivered: %s", all[0].Why)}
	}
	return nil
}

func (c *cards) Edit(ctx context.Context, _ chat.Target, id chat.MessageID, part chat.Part) error {
	return c.api.call(ctx, http.MethodPut, "/v1.0/card/instances", newCard(id, part), nil)
}

// Remove empties the card, which cannot be deleted.
func (c *cards) Remove(ctx context.Context, to chat.Target, id chat.MessageID) error {
	if err := c.Edit(ctx, to, id, chat.Part{Text: "…"}); err != nil && !wire.Is(err, chat.Refused) {
		return err
	}
	return c.state.Put(ctx, cardKey(id), nil)
}

// readPress turns a card callback into a command, if the card is one of ours.
func (c *cards) readPress(ctx context.Context, id chat.MessageID, data string) (chat.Envelope, error) {
	var callback struct {
		Card    chat.MessageID `json:"outTrackId"`
		User    chat.UserID    `json:"userId"`
		Content string         `json:"content"`
	}
	var action struct {
		Private struct {
			IDs []string `json:"actionIds"`
		} `json:"cardPrivateData"`
	}
	if json.Unmarshal([]byte(data), &callback) != nil || json.Unmarshal([]byte(callback.Content), &action) != nil ||
		id == "" || callback.User == "" || len(action.Private.IDs) == 0 || !strings.HasPrefix(action.Private.IDs[0], "/") {
		return chat.Envelope{}, fmt.Errorf("%w: a card callback that is not the press of a button", wire.ErrUnreadable)
	}
	stored, err := c.state.Get(ctx, cardKey(callback.Card))
	if err != nil {
		return chat.Envelope{}, fmt.Errorf("find a card's chat: %w", err)
	}
	var to chat.Target
	if json.Unmarshal(stored, &to) != nil || !to.Group && to.Chat != chat.ID(callback.User) {
		return chat.Envelope{}, fmt.Errorf("%w: a press on a card that this channel does not show to that user", wire.ErrUnreadable)
	}
	to.User = callback.User
	return chat.Envelope{
		ID: id, Sender: chat.Sender{ID: callback.User}, Reply: to,
		Text: action.Private.IDs[0], Mentioned: true, Pressed: true,
	}, nil
}
