package datasets

import (
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// A vocabulary ranks column names: the lower the rank, the surer the meaning.
type vocabulary map[string]int

const (
	// vague is the rank of a name such as "type", which never stands in for a plain one.
	vague    = 6
	unranked = 1 << 20
)

func newVocabulary(tiers ...string) vocabulary {
	v := vocabulary{}
	for tier, names := range tiers {
		for name := range strings.FieldsSeq(names) {
			v[nameKey(name)] = 2 * tier
		}
	}
	return v
}

var (
	textNames = newVocabulary(
		`text utterance utt texts utterances texte texto testo tekst teksti текст κείμενο metin teks szöveg
		文本 テキスト 텍스트 نص النص متن טקסט पाठ ข้อความ vănbản`,
		`query queries question questions sentence sentences phrase phrases message messages request requests
		example examples pattern patterns sample samples usersays msg
		énoncé requête demande exemple frase frases pregunta pergunta mensaje mensagem consulta oración ejemplo exemplo
		domanda messaggio richiesta frage anfrage satz nachricht äußerung beispiel vraag zin bericht fråga mening spørgsmål
		pytanie zdanie wiadomość otázka věta dotaz soru cümle mesaj pertanyaan kalimat pesan câuhỏi întrebare kysymys
		вопрос запрос фраза сообщение пример предложение запит питання ερώτηση سؤال السؤال שאלה प्रश्न वाक्य คำถาม
		问题 問題 句子 语句 内容 質問 発話 文章 文 질문 문장 발화`,
		`prompt input instruction content body`,
	)
	labelNames = newVocabulary(
		`intent intents intention intención intenção intenzione intento absicht intentie intencja avsikt niyet záměr
		интент намерение намір πρόθεση نية النية 意图 意圖 意図 インテント 의도 ýđịnh เจตนา`,
		`label labels étiquette libellé etiqueta rótulo etichetta etykieta etiket etikett štítek метка мітка ετικέτα
		标签 標籤 ラベル 라벨 레이블 nhãn`,
		`category categories class classes tag tags route catégorie categoría classe clase kategorie klasse categorie kategori
		kategoria категория категорія класс κατηγορία فئة الفئة تصنيف التصنيف קטגוריה श्रेणी หมวดหมู่
		类别 分类 類別 分類 カテゴリ カテゴリー 카테고리 분류`,
		`topic target type tema thema тема`,
	)
	idNames = newVocabulary(`id`, `requestid messageid queryid rowid ticketid uid uuid`)
	// otherNames mark a column that is neither text nor label, also as one word of a longer name.
	otherNames = newVocabulary(`id ids idx index uid uuid sn nr num number count length unnamed
		response responses reply replies answer answers output bot completion réponse respuesta resposta antwort risposta ответ 回答 答案
		guess predicted prediction pred confidence score probability why picked
		annot annotated annotation entity entities slot slots tokens
		date time timestamp ts created updated lang language locale source channel author annotator status sentiment priority
		note notes comment comments split partition dataset subset fold`)
	splitNames = newVocabulary(`split partition dataset subset set fold usage datasplit datatype`)
)

// rank is that of the whole name, or one worse than that of its best word.
func (v vocabulary) rank(name string) int {
	if len(name) > 64 {
		return unranked
	}
	words := nameWords(name)
	if rank, known := v[strings.Join(words, "")]; known {
		return rank
	}
	best := unranked
	if len(words) <= 3 && !isOtherName(name) {
		for _, word := range words {
			if rank, known := v[word]; known {
				best = min(best, rank+1)
			}
		}
	}
	return best
}

func (v vocabulary) has(name string) bool {
	if len(name) > 64 {
		return false
	}
	_, known := v[nameKey(name)]
	return known
}

// textRank leaves out names such as label_text and question_type.
func textRank(name string) int {
	if labelNames.rank(name) < unranked {
		return unranked
	}
	return textNames.rank(name)
}

func isOtherName(name string) bool {
	return otherNames.has(name) || slices.ContainsFunc(nameWords(name), otherNames.has)
}

// nameKey is equal for names that differ by case, accents or punctuation.
func nameKey(name string) string { return strings.Join(nameWords(name), "") }

// nameWords cuts a name at punctuation and camel humps, and drops case and accents.
func nameWords(name string) []string {
	var spaced strings.Builder
	previous := ' '
	for _, r := range norm.NFKD.String(name) {
		switch {
		case unicode.IsMark(r):
			continue
		case !unicode.IsLetter(r) && !unicode.IsDigit(r):
			r = ' '
		case unicode.IsUpper(r) && unicode.IsLower(previous):
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(unicode.ToLower(unicode.ToUpper(r)))
		previous = r
	}
	return strings.Fields(spaced.String())
}

// sameName reports whether a column is the one that a flag names.
func sameName(column, wanted string) bool {
	return wanted != "" && len(column) < 4*len(wanted)+64 &&
		(trim(column) == wanted || nameKey(wanted) != "" && nameKey(column) == nameKey(wanted))
}

// splitOf returns the split that a name such as "oos_train" or "Dev" stands for, or "".
func splitOf(name string) string {
	for _, word := range nameWords(name) {
		switch strings.TrimRight(word, "0123456789") {
		case "train", "training":
			return "train"
		case "test", "testing", "holdout":
			return "test"
		case "val", "valid", "validation", "dev", "eval", "evaluation":
			return "validation"
		}
	}
	return ""
}
