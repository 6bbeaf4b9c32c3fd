<?xml version="1.0" encoding="utf-8"?>
<Annotation negscope="1"><DocumentSet>
<Document type="Text" layers="hedge_cue hedge_scope neg_cue neg_scope" negation="bioscope" hedge="bioscope"><DocID type="ID">n0</DocID>
<DocumentPart type="Text">
<sentence id="S1.1">The pump does <xcope id="X1.1.1"><cue type="negation" ref="X1.1.1" in_scope="no">not</cue> leak</xcope>, but the seal may be worn.</sentence>
</DocumentPart></Document>
<Document type="Text" layers="hedge_cue hedge_scope neg_cue neg_scope" negation="bioscope" hedge="bioscope"><DocID type="ID">n1</DocID>
<DocumentPart type="Text">
<sentence id="S2.1" gap="&#10;">We found <xcope id="X2.1.1"><cue type="negation" ref="X2.1.1" in_scope="no">neither</cue> oil <cue type="negation" ref="X2.1.1" in_scope="no">nor</cue> water</xcope>.</sentence>
<sentence id="S2.2"><xcope id="X2.2.1">Rust <cue type="speculation" subtype="epistemic" ref="X2.2.1" in_scope="no">cannot be excluded</cue></xcope>.</sentence>
</DocumentPart></Document>
<Document type="Text" layers="hedge_cue hedge_scope neg_cue neg_scope" negation="bioscope" hedge="bioscope"><DocID type="ID">n2</DocID>
<DocumentPart type="Text">
<sentence id="S3.1">All is well.</sentence>
</DocumentPart></Document>
</DocumentSet></Annotation>
