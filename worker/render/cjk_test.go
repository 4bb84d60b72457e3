package render_test

import (
	"testing"

	"github.com/chanfleet/chanfleet/worker/chat"
	"github.com/chanfleet/chanfleet/worker/render"
)

func TestCJKTextRendersAsItsWriterMeant(t *testing.T) {
	link := func(url string) string { return `<a href="` + url + `">` + url + `</a>` }
	for markdown, want := range map[string]string{
		"**注意：**不要删除":                          "<b>注意：</b>不要删除",
		"これは**「重要」**です":                        "これは<b>「重要」</b>です",
		"**스크립트(script)**는 *\"좋다\"*고":          "<b>스크립트(script)</b>는 <i>\"좋다\"</i>고",
		"运行**`make`**即可":                       "运行<code>make</code>即可",
		"三 * 四 * 五":                            "三 * 四 * 五",
		"参考 https://example.com/docs，然后":       "参考 " + link("https://example.com/docs") + "，然后",
		"打开https://example.com/a查看":            "打开" + link("https://example.com/a") + "查看",
		"见（http://example.com/a_b_c）。":         "见（" + link("http://example.com/a_b_c") + "）。",
		"https://example.com/a를 보세요":           link("https://example.com/a") + "를 보세요",
		"地址：https://example.com":               "地址：" + link("https://example.com"),
		"看https://zh.example.org/wiki/中文。好":    `看<a href="https://zh.example.org/wiki/中文">https://zh.example.org/wiki/中文</a>。好`,
		"`打开https://example.com/a查看` plain: x": "<code>打开https://example.com/a查看</code> plain: x",
	} {
		if got := render.Split(markdown, "", chat.Format{Markup: chat.TelegramHTML})[0].Text; got != want {
			t.Errorf("%s\n got %s\nwant %s", markdown, got, want)
		}
	}
}
