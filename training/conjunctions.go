package training

import "strings"

// conjunctions join two requests in the more widely used languages. A word that
// means something else in another language does little harm, because a cut
// stands only where both sides have a sure intent of their own. The commonest
// such words, like Czech "a" and Polish "i", are left out for speed.
var conjunctions = strings.Fields(`
	& + and also plus then but
	und außerdem sowie dann aber
	et aussi puis ensuite mais
	y e además también luego pero também depois mas ed anche inoltre poi ma
	en ook och og samt ja és și oraz także také ve ayrıca dan juga và
	и а также ещё еще потом но і й та також και و וגם और এবং 그리고
`)
