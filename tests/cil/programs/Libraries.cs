// Leans on System.Xml and System.Core.
using System;
using System.IO;
using System.Linq;
using System.Linq.Expressions;
using System.Xml;
using System.Xml.Schema;
using System.Xml.Serialization;
using System.Xml.Xsl;

public class Book { [XmlAttribute] public int Year; public string Title; public decimal[] Prices; }

static class Libraries
{
    const string Shelf = "<shelf><book year='1999'>A &amp; B</book><book year='2005'><![CDATA[<C>]]></book></shelf>";

    static XmlReader Reader(string text) { return XmlReader.Create(new StringReader(text)); }

    static void Main()
    {
        var document = new XmlDocument();
        document.LoadXml(Shelf);
        Console.WriteLine(document.SelectSingleNode("//book[@year > 2000]").InnerText);
        Console.WriteLine(document.CreateNavigator().Evaluate("sum(//@year) div count(//book)"));
        try { document.Clone().InnerXml = "<a><b></a>"; } catch (XmlException e) { Console.WriteLine(e.LinePosition); }

        var transform = new XslCompiledTransform();
        transform.Load(Reader(@"<stylesheet version='1.0' xmlns='http://www.w3.org/1999/XSL/Transform'>
            <output method='text'/><template match='/'><for-each select='//book'><sort select='@year' order='descending'/>
            <value-of select='concat(position(), translate(., ""AC"", ""ac""))'/></for-each></template></stylesheet>"));
        transform.Transform(document, null, Console.Out);

        document.Schemas.Add(XmlSchema.Read(Reader(@"<schema xmlns='http://www.w3.org/2001/XMLSchema'>
            <element name='shelf'><complexType><sequence><element name='book' type='int' maxOccurs='9'/></sequence>
            </complexType></element></schema>"), null));
        document.Validate((_, e) => Console.WriteLine(e.Severity));

        var text = new StringWriter();
        var serializer = new XmlSerializer(typeof(Book));
        serializer.Serialize(text, new Book { Year = 7, Title = "é<", Prices = new[] { 1.5m, 2m } });
        Console.WriteLine(((Book)serializer.Deserialize(new StringReader(text.ToString()))).Prices.Sum() + text.ToString());

        var groups = Enumerable.Range(1, 50).GroupBy(n => n % 7).OrderByDescending(g => g.Sum()).ThenBy(g => g.Key);
        Console.WriteLine(string.Join(" ", groups.Zip("abcdefg", (g, c) => c + g.Distinct().Skip(2).Max().ToString())));
        Console.WriteLine(Enumerable.Range(0, 999).AsParallel().Where(n => n % 3 == 0).Sum());
        Expression<Func<int, string, int>> tree = (n, s) => n > 2 && s != null ? checked(n * s.Length) : -n;
        Console.WriteLine(tree + " " + tree.Compile()(3, "four") + " " + tree.Compile(true)(1, null));
        Console.WriteLine(new[] { 3, 1, 2 }.AsQueryable().OrderBy(n => -n).First());
        Console.Error.WriteLine(typeof(XmlDocument).Assembly.Location + "\n" + typeof(Enumerable).Assembly.Location);
    }
}
