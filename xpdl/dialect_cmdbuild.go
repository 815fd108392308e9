package xpdl

import "regexp"

// cmdbuild is CMDBuild, which embeds Shark and adds the buttons of its own forms as extended attributes.
var cmdbuild = &dialect{
	name:    "cmdbuild",
	vendors: []string{"tecnoteca", "cmdbuild"},
	marks:   []string{"cmdbuild"},
	adapt:   shark.adapt,
	link:    shark.link,
	cosmetic: regexp.MustCompile(shark.cosmetic.String() +
		`|^(cmdbuildBindToClass|userStoppable|openAttachment|openNote|createReport|calendar)$`),
	performerRules: shark.performerRules,
}
