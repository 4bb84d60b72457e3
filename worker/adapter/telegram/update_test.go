package telegram

import (
	"reflect"
	"strings"
	"testing"

	"github.com/PaulSonOfLars/gotgbot/v2"
)

// The library is generated from Telegram's own reference, so it vouches for our names.
func TestFieldsAreTheLibrarys(t *testing.T) {
	for ours, theirs := range map[reflect.Type]reflect.Type{
		reflect.TypeFor[update]():        reflect.TypeFor[gotgbot.Update](),
		reflect.TypeFor[callbackQuery](): reflect.TypeFor[gotgbot.CallbackQuery](),
		reflect.TypeFor[checklist]():     reflect.TypeFor[gotgbot.Checklist](),
		reflect.TypeFor[poll]():          reflect.TypeFor[gotgbot.Poll](),
		reflect.TypeFor[room]():          reflect.TypeFor[gotgbot.Chat](),
		reflect.TypeFor[message]():       reflect.TypeFor[gotgbot.Message](),
	} {
		for field := range ours.Fields() {
			original, _ := theirs.FieldByNameFunc(func(name string) bool { return strings.EqualFold(name, field.Name) })
			if key, _, _ := strings.Cut(original.Tag.Get("json"), ","); key != field.Tag.Get("json") {
				t.Errorf("%s.%s is %q, and the library has %q", ours, field.Name, field.Tag.Get("json"), key)
			}
		}
	}
}
