package render

import (
	"math"

	"github.com/chanfleet/chanfleet/worker/chat"
)

// dialect is a platform's syntax, as data. The zero value writes bare text.
type dialect struct {
	// html is true if blocks are elements; otherwise they are made of lines.
	html bool
	// commonMark is true if blocks nest by indentation, fences may be of any
	// length, and emphasis depends on the characters around it.
	commonMark bool

	escaper
	// inProse is defused outside code, anywhere in the whole piece.
	inProse, anywhere hazard
	// mentionsAsCode keeps @name from notifying, yet fit to copy, by showing it as code.
	mentionsAsCode bool

	emphasis [3]pair // bold, italic, struck
	code     codeSyntax
	link     linkSyntax
	// bareCode is true if code cannot be inside emphasis or a link, bareLinks if
	// a link's label can have no style.
	bareCode, bareLinks bool
	// wordMarks is true if emphasis is only read at the edges of words.
	wordMarks bool
	// noLanguage is true if a fence's language would show as a line of the code.
	noLanguage bool

	lineBreak   string // comes before the newline within a paragraph
	bullet      string
	rule        string
	quoteTags   pair // in place of "> "
	foldTags    pair // the same for a folded quote
	flatQuotes  bool // quotes do not nest
	tableTags   pair
	maxHeading  int // deeper headings are bold text
	maxTables   int // in a piece; further ones are preformatted text
	maxEntities int // in a piece; 0 means any number
}

type pair struct{ open, close string }

type codeSyntax uint8

const (
	codeUnmarked codeSyntax = iota
	codeTags                // <code> and <pre>
	codeFences              // as many backticks as it takes
	codeTicks               // one backtick or three
)

type linkSyntax uint8

const (
	linkSpelled linkSyntax = iota // label (url)
	linkAnchor                    // <a href="url">label</a>
	linkInline                    // [label](url)
	linkQuiet                     // [label](<url>), which gets no preview
	linkPiped                     // <url|label>
)

// dialectsOf returns how to write Piece.Text and Piece.Plain. An unknown markup
// gets plain text.
func dialectsOf(markup chat.Markup) (rich, plain dialect) {
	plain = dialect{bullet: "•", rule: "———", anywhere: tags | broadcasts}
	rich = dialect{
		commonMark: true, escaper: backslashes, anywhere: tags | broadcasts,
		emphasis: [3]pair{{"**", "**"}, {"*", "*"}, {"~~", "~~"}}, code: codeFences, link: linkInline,
		lineBreak: "  ", bullet: "-", rule: "___", maxHeading: 6, maxTables: math.MaxInt,
	}
	details := pair{"<details>\n\n", "\n\n</details>"}
	switch markup {
	case chat.Markdown:
	case chat.DingTalkMarkdown:
		rich.maxTables = 0
	case chat.FeishuMarkdown:
		rich.escaper, rich.lineBreak, rich.rule, rich.maxTables = references, "", "***", 3
	case chat.WeChatMarkdown: // It passes on what Tencent's own client does, which escapes nothing.
		rich.escaper, rich.link, rich.lineBreak, rich.maxHeading = unescaped, linkSpelled, "", 4
		rich.emphasis[1], rich.emphasis[2] = pair{}, pair{}
	case chat.GitHubMarkdown:
		rich.lineBreak, rich.inProse, rich.anywhere = "", mentions, 0
		rich.foldTags, plain.anywhere = details, mentions|embeds
	case chat.GitLabMarkdown:
		rich.inProse, rich.anywhere = mentions, quickActions
		rich.foldTags, plain.anywhere = details, mentions|embeds|quickActions
	case chat.DiscordMarkdown:
		rich.commonMark, rich.flatQuotes, rich.escaper = false, true, discordBackslashes
		rich.code, rich.link = codeTicks, linkQuiet
		rich.lineBreak, rich.rule, rich.maxHeading, rich.maxTables = "", plain.rule, 3, 0
	case chat.SlackMrkdwn:
		rich = dialect{
			escaper: entities, inProse: mentions | slackMarks | slackTicks,
			emphasis: [3]pair{{"*", "*"}, {"_", "_"}, {"~", "~"}}, code: codeTicks, link: linkPiped,
			bareLinks: true, wordMarks: true, noLanguage: true,
			flatQuotes: true, bullet: plain.bullet, rule: plain.rule,
		}
		plain.escaper, plain.anywhere = entities, mentions // Slack reads <…> in any text
	case chat.TelegramHTML:
		rich = dialect{
			escaper: entities, inProse: mentions, mentionsAsCode: true,
			emphasis: [3]pair{{"<b>", "</b>"}, {"<i>", "</i>"}, {"<s>", "</s>"}}, code: codeTags, link: linkAnchor,
			bareCode: true, flatQuotes: true, quoteTags: pair{"<blockquote>", "</blockquote>"},
			foldTags: pair{"<blockquote expandable>", "</blockquote>"},
			bullet:   plain.bullet, rule: plain.rule, maxEntities: 100,
		}
		plain.anywhere = mentions
	case chat.WebHTML:
		rich = dialect{
			html: true, escaper: entities,
			emphasis: [3]pair{{"<strong>", "</strong>"}, {"<em>", "</em>"}, {"<del>", "</del>"}}, code: codeTags, link: linkAnchor,
			quoteTags: pair{"<blockquote>", "</blockquote>"}, tableTags: pair{"<table>", "</table>"},
			foldTags: pair{"<details>", "</details>"}, lineBreak: "<br>", rule: "<hr>", maxHeading: 6, maxTables: math.MaxInt,
		}
		plain.anywhere = 0
	default:
		rich = plain
	}
	return rich, plain
}

func (d *dialect) headingStyle(level int) style {
	if level > d.maxHeading {
		return bold
	}
	return 0
}

// allowed returns as much of the run's style as the dialect lets it combine.
func (d *dialect) allowed(r run) style {
	switch {
	case d.bareLinks && r.url != "":
		return 0
	case d.bareCode && r.url != "":
		return r.style &^ code
	case d.bareCode && r.style&code != 0:
		return code
	}
	return r.style
}
