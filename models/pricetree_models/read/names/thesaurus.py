"""The words that columns' names are made of, in the languages that exports come in."""

from pricetree_models.read.values.numbers import CURRENCY_CODES

# By the English that they stand for. They have no accents, and a plural in -s needs no entry.
SYNONYMS = {
    # Money.
    "price": "pricing cost cout tariff prix tarif precio tarifa preis prezzo tariffa preco prijs pris cena hinta fiyat "
    "harga gia цена стоимость 价格 房价 価格 料金 가격",
    "night price": "adr diaria",
    "rate": "",
    "rent": "loyer alquiler miete affitto aluguel huur",
    "amount": "montant importe monto betrag importo valor bedrag belopp kwota сумма 金额 金額",
    "total": "totale totaal gesamt sum summe subtotal итого 总 合計",
    "gross": "includingtax includingtaxe incltax inclvat brut bruto brutto lordo",
    "net": "excludingtax excludingtaxe excltax exclvat neto netto liquido",
    "revenue": "earning income revenu ingreso umsatz einnahmen einkunfte ricavi guadagni receita ganho omzet",
    "payout": "versement auszahlung uitbetaling",
    "fee": "charge frais gebuhr spese taxa kosten",
    "discount": "remise descuento rabatt sconto desconto korting",
    "cleaning": "menage nettoyage limpieza reinigung endreinigung pulizia pulizie limpeza schoonmaak",
    "tax": "taxe vat impuesto steuer tassa tasse imposto",
    "commission": "comision provision commissione comissao",
    "currency": "devise moneda divisa wahrung valuta moeda валюта",
    "base": "basic standard default regular basis",
    "average": "avg mean median moyen medio media promedio durchschnitt",
    # Time.
    "night": "nightly nite nuit nuitee noche nacht nachte naechte nachten ubernachtung ubernachtungen notte notti "
    "noite natt natter noc malam gecelik dem ночь ночей 晚 泊",
    "day": "daily jour dia tag tage giorno giorni dag gunluk doba dobe сутки",
    "week": "weekly semaine semana woche settimana",
    "month": "monthly mois mes monat mese maand",
    "year": "yearly annual annee ano jahr anno jaar",
    "date": "dt fecha datum дата 日期 日付",
    "arrival": "checkin arrive arrivee llegada entrada anreise ankunft arrivo chegada aankomst ankomst заезд 入住",
    "departure": "checkout depart salida abreise partenza saida partida vertrek avresa выезд 退房",
    "start": "begin debut inicio beginn inizio",
    "end": "fin ende fine fim",
    "stay": "sejour estancia estadia aufenthalt soggiorno verblijf",
    "length": "duration duree duracion dauer durata duracao",
    "booking": "reservation reserva reservierung buchung prenotazione boeking reservering",
    "status": "statut estado stato situacao статус",
    "cancellation": "cancel canceled cancelled annulation cancelacion stornierung cancellazione cancelamento",
    # The home.
    "listing": "property rental unit accommodation home apartment airbnb annonce logement hebergement anuncio "
    "alojamiento propiedad inserat unterkunft objekt annuncio alloggio struttura imovel acomodacao alojamento woning",
    "id": "identifier uuid ref reference identifiant identificador",
    "name": "nom nombre nombredela nome naam namn nazwa название 名称",
    "title": "headline titre titulo titel titolo 标题",
    "description": "desc descripcion beschreibung descrizione descricao beschrijving описание 描述",
    "type": "kind category typ tipo tipologia art categorie categoria kategorie soort тип 类型",
    "room": "chambre habitacion habitaciones zimmer stanza stanze kamer 房间",
    "bedroom": "bdrm br chambres dormitorio recamara schlafzimmer camere cameredaletto quarto slaapkamer sovrum "
    "sypialnie спальни 卧室 寝室",
    "bathroom": "bath ba sdb salledebain sallesdebain bano badezimmer bader bagno bagni banheiro casadebanho "
    "casasdebanho badkamer badrum 卫生间",
    "bed": "lit cama bett betten letto letti bedden 床",
    "guest": "person pers pp people client cliente customer pax occupant voyageur personne huesped huespedes persona "
    "gast gaste gaeste personen ospiti persone hospede pessoa gasten гостей 人数",
    "capacity": "accommodate accomodate sleep capacite capacidad kapazitat capacita capacidade plaza postiletto "
    "schlafplatze",
    "amenity": "amenities facility facilities equipement comodidad comodidades servicio ausstattung servizi "
    "voorzieningen",
    "host": "owner landlord hote proprietaire anfitrion propietario gastgeber anfitriao proprietario verhuurder 房东",
    "superhost": "superhote superanfitrion",
    "instant book": "instantbook",
    "rating": "score star note puntuacion valoracion calificacion bewertung valutazione punteggio avaliacao nota "
    "satisfaction рейтинг 评分",
    "review": "avis revisoes commentaire resena bewertungen recensioni avaliacoes",
    "minimum": "min shortest least minimal minimo minima mindest",
    "maximum": "max longest maximal maximo maxima massimo",
    # The place.
    "latitude": "lat latitud latitudine breitengrad breedtegraad широта 纬度 緯度",
    "longitude": "lng lon long longitud longitudine langengrad lengtegraad долгота 经度 経度",
    "location": "coordinate coord position geo geolocation gps point geometry address coordonnee coordenada "
    "koordinaten",
    "neighbourhood": "neighborhood suburb quartier barrio stadtteil viertel quartiere bairro buurt wijk район",
    "district": "borough arrondissement distrito bezirk municipio stadsdeel",
    "city": "town locality ville ciudad stadt ort citta comune cidade stad miasto город 城市",
    # Words that say nothing.
    "": "number nombrede num no nr nb n count qty of per the in is has a by for de du des la le par por pro "
    "da di del do anzahl numero aantal antal value data detail info attribute properties localized za за "
    "raw string formatted " + CURRENCY_CODES.lower(),
}
