package dingtalk

import (
	"encoding/json"
	"net/http"
	"strings"
	"unicode/utf8"

	"github.com/chanfleet/chanfleet/test/fake"
	"github.com/chanfleet/chanfleet/worker/chat"
)

const (
	buttonTemplate = "1366a1eb-bc54-4859-ac88-517c56a9acb1.schema"
	// maxCardText is the length past which a card shows blank.
	maxCardText = 3000
)

type cardRequest struct {
	OutTrackID                                chat.MessageID
	CardTemplateID, CallbackType, OpenSpaceID string
	CardData                                  struct{ CardParamMap map[string]string }

	ImGroupOpenSpaceModel, ImRobotOpenSpaceModel     *struct{}
	ImGroupOpenDeliverModel, ImRobotOpenDeliverModel struct{ RobotCode, SpaceType string }
}

// place returns false unless the request has the models that its space needs.
func (c cardRequest) place() (fake.Place, bool) {
	if id, group := strings.CutPrefix(c.OpenSpaceID, "dtv1.card//IM_GROUP."); group {
		return fake.Place{Chat: chat.ID(id), Group: true}, c.ImGroupOpenSpaceModel != nil && c.ImGroupOpenDeliverModel.RobotCode == ClientID
	}
	id, direct := strings.CutPrefix(c.OpenSpaceID, "dtv1.card//IM_ROBOT.")
	return fake.Place{Chat: chat.ID(id)}, direct && c.ImRobotOpenSpaceModel != nil && c.ImRobotOpenDeliverModel.SpaceType == "IM_ROBOT"
}

// show fills in the template.
func (c cardRequest) show(m *fake.Message) {
	m.Source, m.Text, m.Buttons = c.CardData.CardParamMap["markdown"], "", nil
	if utf8.RuneCountInString(m.Source) <= maxCardText {
		m.Text = fake.MarkdownText(m.Source)
	}
	var full struct {
		MsgButtons []struct {
			Text, ID string
			Request  bool
		}
	}
	_ = json.Unmarshal([]byte(c.CardData.CardParamMap["sys_full_json_obj"]), &full) // a template ignores what it cannot read
	for _, button := range full.MsgButtons {
		if button.Request {
			m.Buttons = append(m.Buttons, chat.Button{Label: button.Text, Command: button.ID})
		}
	}
}

func (s *Server) createCard(w http.ResponseWriter, body cardRequest) {
	in, valid := body.place()
	s.serve(w, fake.Send, in.Chat, currentRefusals(), func() answer {
		delivery := Fields{"success": true}
		switch {
		case s.options.NoCards:
			return denied("AccessTokenPermissionDenied")
		case body.CardTemplateID != buttonTemplate:
			return invalid("param.templateNotExist")
		case !valid || body.OutTrackID == "" || body.CallbackType != "STREAM":
			return invalid("param.invalid")
		case !known(in):
			delivery = Fields{"success": false, "errorMsg": "spaceId is illegal"}
		default:
			m := fake.Message{ID: body.OutTrackID, Key: string(body.OutTrackID), In: in}
			body.show(&m)
			s.Post(m)
		}
		return ok(Fields{"success": true, "result": Fields{"outTrackId": body.OutTrackID, "deliverResults": []Fields{delivery}}})
	})
}

func (s *Server) updateCard(w http.ResponseWriter, body cardRequest) {
	card, _ := s.Find(body.OutTrackID)
	s.serve(w, fake.Edit, card.In.Chat, currentRefusals(), func() answer {
		if card.Key == "" || !s.Edit(card.ID, body.show) {
			return invalid("param.cardNotExist")
		}
		return ok(Fields{"success": true, "result": true})
	})
}
